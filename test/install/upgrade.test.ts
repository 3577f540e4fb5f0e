// From the released version to this one, with sandboxes running.
import { expect, test } from 'vitest';
import { docker, missingEngine, needing } from '../support/needs.ts';
import { CLI, newServer } from '../support/server.ts';
import { V1Client } from '../support/terminal-clients.ts';
import { buildReleased, missingHistory } from './released.ts';

const PARENT = 'cat /proc/$PPID/comm';

needing(missingEngine || missingHistory)('an upgrade', () => {
  test('keeps all data and a persistent terminal, and gives other sandboxes a supervisor', async () => {
    const shell = { command: ['bash', '--norc'], env: { PS1: '$' } };
    const server = newServer({ sandbox: { driver: 'docker' }, profiles: { shell, kept: { ...shell, persist: true } } });
    server.program = await buildReleased();
    await server.start();
    const { key } = server;
    const ada = { port: server.port, key: await server.addUser('ada') };
    const [kept, ending] = [new V1Client(server, { profile: 'kept' }), new V1Client(server, { profile: 'kept' })];
    const ordinary = new V1Client(ada);
    const pid = await kept.run('echo mine >file; echo $$');
    await ordinary.run('echo hers >file; echo home >~/file; echo last screen');
    await server.api(`PATCH /api/terminals/${await kept.id()}`, { body: { name: 'Build' } });
    kept.type('seq 100\r');
    ending.type('echo waiting$$; until [ -e go ]; do sleep 0.1; done; exit 7\r');
    await Promise.all([kept.sees('100\n$'), ending.sees(/waiting\d/)]);

    await server.stop();
    docker('exec', server.containerOf(), 'touch', 'go');
    server.program = CLI;
    await server.start();

    expect(server.key).toBe(key);
    const again = new V1Client(server, { terminal: await kept.id() });
    expect(await again.run('cat file; echo $$')).toBe(`mine\n${pid}`);
    expect(again.text.match(/^(1|50|100)$/gm)).toEqual(['1', '50', '100']);
    expect((await server.api(`GET /api/terminals/${await kept.id()}`)).body.name).toBe('Build');
    expect((await new V1Client(server, { terminal: await ending.id() }).frame('exit')).code).toBe(7);
    expect((await server.api('GET /api/sandbox')).body.withoutSupervisor).toMatch(/next start/);

    await new V1Client(ada, { terminal: await ordinary.id() }).sees('>last screen<');
    expect(await new V1Client(ada).run(`cat file ~/file; ${PARENT}`)).toBe('hers\nhome\nsandterm-keeper');

    again.type('exit 5\r');
    expect((await again.frame('exit')).code).toBe(5);
    await server.api('POST /api/sandbox/stop');
    expect(await new V1Client(server, { profile: 'kept' }).run(`cat file; ${PARENT}`)).toBe('mine\nsandterm-keeper');
  });
});
