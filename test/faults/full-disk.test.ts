// The data folder fills up under a running server, and room returns.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { needing } from '../support/needs.ts';
import { newServer } from '../support/server.ts';
import { PlainClient, V1Client } from '../support/terminal-clients.ts';
import { missingRoot, mountSmallDisk } from './disk.ts';

needing(missingRoot)('a full data disk', () => {
  test('terminals work on, their users are told, and all is saved once there is room', async () => {
    const server = newServer({ profiles: { shell: { command: ['sh'] } } });
    const disk = mountSmallDisk(server.dataDir, '8m');
    onTestFinished(disk.unmount);
    await server.start();
    const [old, closed] = [new V1Client(server), new V1Client(server)];
    await Promise.all([old.run('echo before'), closed.run(':')]);

    // Paused, it cannot make a file that would give room back later.
    server.child.kill('SIGSTOP');
    disk.fill();
    server.child.kill('SIGCONT');
    const fresh = new V1Client(server);
    for (const client of [old, fresh, new PlainClient(server)]) expect(await client.run('echo during')).toBe('during');
    for (const client of [old, fresh]) expect((await client.frame('error')).message).toMatch(/disk is full/);
    const refused = await server.api('POST /api/tokens', { body: { label: 'lost' } });
    expect(refused).toMatchObject({ status: 507, body: { message: expect.stringMatching(/disk is full/) } });
    expect((await server.api(`DELETE /api/terminals/${await closed.id()}`)).status).toBe(204);
    fresh.type('exit 3\r');
    await fresh.frame('exit');
    await new V1Client(server, { terminal: await fresh.id() }).sees('>during<');
    expect(server.log.match(/could not save/g)).toHaveLength(1);

    // The log may be on that disk too.
    server.child.stderr.destroy();
    expect(await new PlainClient(server).run('echo unlogged')).toBe('unlogged');

    disk.free();
    const ids = [await old.id(), await fresh.id()];
    for (const file of ids.map((id) => join(server.dataDir, 'screens', id))) {
      await expect.poll(() => existsSync(file) && readFileSync(file, 'utf8')).toContain('>during<');
    }
    expect((await server.api('POST /api/tokens', { body: { label: 'kept' } })).status).toBe(200);
    const ending = expect.objectContaining({ action: 'terminal.end', detail: { terminal: await closed.id() } });
    await expect.poll(async () => (await server.api('GET /api/admin/audit')).body.entries).toContainEqual(ending);
    expect(old.frames.filter(({ type }) => type === 'error')).toHaveLength(1);
    await server.stop();
    await server.start();
    const { terminals } = (await server.api('GET /api/terminals')).body;
    expect(terminals).toMatchObject([{ id: ids[0] }, { id: ids[1], exit: { code: 3 } }]);
  });
});
