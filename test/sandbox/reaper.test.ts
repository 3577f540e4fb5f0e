// Each user here idles in a different way, on one server with short limits.
import { expect, test } from 'vitest';
import { withDocker } from '../support/needs.ts';
import { startServer } from '../support/server.ts';
import { PlainClient, V1Client } from '../support/terminal-clients.ts';

withDocker('the reaper', () => {
  test('stops the idle first, a forgotten clock and a silent build later, and keeps the files', async () => {
    const server = await startServer({
      heartbeat: '500ms',
      sandbox: { driver: 'docker', docker: { exec: 'api' }, cpus: 0.5, idleTimeout: '4s', inputTimeout: '9s' },
      profiles: {
        shell: { command: ['sh'] },
        clock: { command: ['sh', '-c', 'while :; do date; sleep 0.5; done'] },
        build: { command: ['sh', '-c', 'while :; do :; done'] },
      },
    });
    const [ann, bob] = await Promise.all(['ann', 'bob'].map((name) => server.addUser(name)));
    const clock = new V1Client({ port: server.port, key: ann }, { profile: 'clock' });
    const build = new V1Client({ port: server.port, key: bob }, { profile: 'build' });
    const [idle, plain] = [new V1Client(server), new PlainClient(server)];
    await idle.run('echo kept >file');
    idle.socket.on('ping', () => idle.send({ type: 'ping' }));

    await expect.poll(async () => (await server.api('GET /api/sandbox')).body.stopsSoon).toBe(true);
    expect((await server.api('POST /api/sandbox/keepalive')).body.stopsSoon).toBe(false);
    expect((await idle.frame('exit')).message).toMatch(/after 4 seconds idle/);
    expect((await plain.closed).reason).toMatch(/after 4 seconds idle/);
    expect((await clock.frame('exit')).message).toMatch(/after 9 seconds without input/);
    expect((await build.frame('exit')).message).toMatch(/after 9 seconds without input/);
    expect(await new PlainClient(server).run('cat file')).toBe('kept');
  });
});

test('a peer that answers no ping is dropped, and its program ended', async () => {
  const server = await startServer({ heartbeat: '200ms', profiles: { shell: { command: ['sh'] } } });
  const client = new PlainClient(server);
  const pid = Number(await client.run('echo $$'));
  client.socket.pause();
  const isAlive = () => Promise.resolve().then(() => process.kill(pid, 0));
  await expect.poll(() => isAlive().catch(() => false)).toBe(false);
});
