// Each user here idles in a different way, on one server with short limits.
import { expect, onTestFinished, test, vi } from 'vitest';
import { isAlive } from '../supervisor/support.ts';
import { withDocker } from '../support/needs.ts';
import { startServer } from '../support/server.ts';
import { PlainClient, V1Client } from '../support/terminal-clients.ts';

withDocker('the reaper', () => {
  test('stops the idle first, a forgotten clock and a silent build later, and keeps the files', async () => {
    const server = await startServer({
      sandbox: { driver: 'docker', docker: { exec: 'api' }, cpus: 0.5, idleTimeout: '4s', inputTimeout: '9s' },
      profiles: {
        shell: { command: ['sh'] },
        clock: { command: ['sh', '-c', 'while :; do date; sleep 0.5; done'], persist: true },
        build: { command: ['sh', '-c', 'while :; do :; done'] },
      },
    });
    const [ann, bob] = await Promise.all(['ann', 'bob'].map((name) => server.addUser(name)));
    const clock = new V1Client({ port: server.port, key: ann }, { profile: 'clock' });
    const build = new V1Client({ port: server.port, key: bob }, { profile: 'build' });
    const [idle, plain] = [new V1Client(server), new PlainClient(server)];
    await idle.run('echo kept >file');
    const pinging = setInterval(() => idle.send({ type: 'ping' }), 500);
    onTestFinished(() => clearInterval(pinging));

    await expect.poll(async () => (await server.api('GET /api/sandbox')).body.stopsSoon).toBe(true);
    expect((await server.api('POST /api/sandbox/keepalive')).body.stopsSoon).toBe(false);
    expect((await idle.frame('exit')).message).toMatch(/after 4 seconds idle/);
    expect((await plain.closed).reason).toMatch(/after 4 seconds idle/);
    expect((await clock.frame('exit')).message).toMatch(/after 9 seconds without input/);
    expect((await build.frame('exit')).message).toMatch(/after 9 seconds without input/);
    expect(await new PlainClient(server).run('cat file')).toBe('kept');
    await expect.poll(async () => (await server.api('GET /api/sandbox', { token: ann })).body.state).toBe('stopped');
  });
});

test('a peer that answers no ping is dropped, and its program ended', async () => {
  const server = await startServer({
    heartbeat: '200ms',
    profiles: { shell: { command: ['sh', '-c', 'echo pid $$.; exec cat'] } },
  });
  // On a loaded machine even a healthy client can miss so short a beat, before its program has said who it is.
  let client: PlainClient;
  const pid = await vi.waitUntil(
    () => {
      if (!client || client.socket.readyState === client.socket.CLOSED) client = new PlainClient(server);
      return /pid (\d+)\./.exec(client.text)?.[1];
    },
    { timeout: 60_000 },
  );
  client.socket.pause();
  await expect.poll(() => isAlive(pid)).toBe(false);
});
