// sandbox.setup in real containers: who waits for it, and what a failure, a stop and a restart do.
import { beforeEach, expect, test } from 'vitest';
import { withDocker } from '../support/needs.ts';
import { newServer, sharedServer } from '../support/server.ts';
import { PlainClient, V1Client } from '../support/terminal-clients.ts';
import { endOf, expectJob, finishSetup, GATED_SETUP, jobOf, SHELL, sh } from './support.ts';

test('the local sandbox refuses a setup', async () => {
  await expect(newServer({ sandbox: { setup: ['true'] } }).start()).rejects.toThrow(/sandbox.setup: the local/);
});

withDocker('sandbox.setup', () => {
  const server = sharedServer({ sandbox: { driver: 'docker', setup: GATED_SETUP }, profiles: { shell: SHELL } });
  const expectWaiting = () =>
    expectJob(server, 'setup').toMatchObject({ state: 'running', isAwaited: true, tail: 'installing as 1000\n' });
  const services = () => Number(sh(server, 'pgrep -cxf "sleep 4711" || true'));

  beforeEach(async () => {
    await server.api('POST /api/sandbox/rebuild');
    await expectWaiting();
  });

  test('terminals wait and are shown its output, files do not, and a kept container does not run it again', async () => {
    const [terminal, plain] = [new V1Client(server), new PlainClient(server)];
    const early = [terminal, plain].map((client) => client.run('cat /tmp/go'));
    await expect.poll(() => terminal.frames.at(-1)?.message).toBe('Setting up the sandbox… installing as 1000');
    expect((await server.api('GET /api/files?path=.')).status).toBe(200);
    finishSetup(server);
    expect(await Promise.all(early)).toEqual(['0', '0']);
    const job = await jobOf(server, 'setup');
    expect(job).toMatchObject({ state: 'done', output: 'installing as 1000\nlast words\n' });
    expect(services()).toBe(1);

    await server.api('POST /api/sandbox/stop');
    expect(await new V1Client(server).run('cat /tmp/runs')).toBe('run');
    expect((await jobOf(server, 'setup')).id).toBe(job.id);
  });

  test('one that hangs can be skipped and cancelled, and one that fails is told', async () => {
    const terminal = new V1Client(server);
    await terminal.frame('status');
    await server.api('POST /api/setup/skip');
    expect(await terminal.run('echo here')).toBe('here');
    expect((await terminal.frame('status')).message).toMatch('has not finished, and goes on in the background');
    expect((await server.api('POST /api/setup/setup/cancel')).body.state).toBe('cancelled');
    expect(services()).toBe(0);

    finishSetup(server, 7);
    await server.api('POST /api/setup/setup/retry');
    expect(await endOf(server, 'setup')).toMatchObject({
      state: 'failed',
      message: "The sandbox's setup failed. It exited with code 7.",
      output: expect.stringContaining('last words'),
    });
  });

  test('a stop in the middle stays a stop, the next start runs it again, and it outlives the server', async () => {
    const stopped = new V1Client(server);
    await stopped.frame('status');
    await server.api('POST /api/sandbox/stop');
    expect((await stopped.frame('error')).code).toBe('SANDBOX_STOPPED');
    expect((await endOf(server, 'setup')).state).toBe('interrupted');
    expect((await server.api('GET /api/sandbox')).body.state).toBe('stopped');

    await server.api('GET /api/files?path=.');
    await expectWaiting();
    await server.stop();
    await server.start();
    await expectWaiting();
    const early = new V1Client(server).run('cat /tmp/go /tmp/runs');
    finishSetup(server, 3);
    expect(await early).toBe('3\nrun\nrun');
    expect(await jobOf(server, 'setup')).toMatchObject({ state: 'failed', output: 'installing as 1000\nlast words\n' });
  });
});
