// Setup and clones at their limits, and in the other kinds of sandbox.
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import Sqlite from 'better-sqlite3';
import { expect, onTestFinished, test } from 'vitest';
import { sharedGitHost } from '../setup/git-host.ts';
import { endOf, expectJob, GATED_SETUP, jobOf, SHELL, sh } from '../setup/support.ts';
import { ClaudeServer } from '../support/claude.ts';
import { missingCluster, openNamespace } from '../support/cluster.ts';
import { needing, withDocker } from '../support/needs.ts';
import { startServer } from '../support/server.ts';
import { V1Client } from '../support/terminal-clients.ts';

const start = (sandbox) => startServer({ sandbox: { driver: 'docker', ...sandbox }, profiles: { shell: SHELL } });

/** Kills the server, and starts one that finds its job begun this long ago. */
async function restartAfter(server, minutes: number) {
  await server.stop('SIGKILL');
  const db = new Sqlite(join(server.dataDir, 'sandterm.db'));
  db.prepare("UPDATE setupJobs SET record = json_set(record, '$.startedAt', ?)").run(Date.now() - minutes * 60_000);
  db.close();
  await server.start();
}

withDocker('setup and clones, on Docker', () => {
  const host = sharedGitHost();
  const clone = (server, url: string) => server.api('POST /api/clone', { body: { url } });

  test('terminals wait for 5 minutes, and a setup is ended after 30', async () => {
    const server = await start({ setup: GATED_SETUP });
    await server.api('GET /api/files?path=.');
    await expectJob(server, 'setup').toMatchObject({ tail: 'installing as 1000\n' });
    await restartAfter(server, 4);
    const waiting = new V1Client(server);
    await expect.poll(() => waiting.frames.at(-1)?.message).toMatch('installing');
    await restartAfter(server, 5);
    expect(await new V1Client(server).run('echo here')).toBe('here');
    expect(await jobOf(server, 'setup')).toMatchObject({ state: 'running', isAwaited: false });
    await restartAfter(server, 30);
    expect((await endOf(server, 'setup')).message).toMatch('It was ended after 30 minutes.');
    expect(sh(server, 'pgrep -cxf "sleep 4711" || true')).toBe('0');
  });

  test('a chat and ssh wait too, and cancelling ends what it runs as root', async () => {
    const setup = ['sh', '-c', 'sudo sleep 4711'];
    const server = new ClaudeServer({ sandbox: { setup, sudo: true } });
    onTestFinished(() => server.dispose());
    const chat = (await server.start()).chat();
    const chatId = await chat.create();
    const stateAfter = (work: Promise<unknown>) => work.then(async () => (await jobOf(server, 'setup')).state);
    const waiting = [chat.say(chatId, 'mock:say hello'), server.api('POST /api/ssh')].map(stateAfter);
    await expect.poll(() => sh(server, 'pgrep -u 0 -cxf "sleep 4711" || true')).toBe('1');
    // Longer than either takes.
    await sleep(10_000);
    await server.api('POST /api/setup/setup/cancel');
    expect(await Promise.all(waiting)).toEqual(['cancelled', 'cancelled']);
    expect(sh(server, 'pgrep -cxf "sleep 4711" || true')).toBe('0');
  });

  test('a flood keeps its last 256 KiB, and a changed command runs at the next start', async () => {
    const server = await start({ setup: ['seq', '5000000'] });
    await new V1Client(server).id();
    const { state, output } = await jobOf(server, 'setup');
    expect(state).toBe('done');
    expect(output).toMatch(/^\[Earlier output was dropped.\]\n\d{7}\n.*\n5000000\n$/s);
    expect(output.length).toBeLessThan(257 * 1024);

    server.configure({ sandbox: { driver: 'docker', setup: ['no-such-program'] }, profiles: { shell: SHELL } });
    expect((await server.cli('reload')).code).toBe(0);
    await server.api('POST /api/sandbox/stop');
    expect(await new V1Client(server).run('echo here')).toBe('here');
    expect(await jobOf(server, 'setup')).toMatchObject({ state: 'failed', output: expect.stringMatching('not found') });
  });

  test('with no supervisor, both work, and a setup that the server took along runs again', async () => {
    const server = await start({ setup: GATED_SETUP, supervisor: false });
    await server.api('GET /api/files?path=.');
    await expectJob(server, 'setup').toMatchObject({ tail: 'installing as 1000\n' });
    const { id } = await jobOf(server, 'setup');
    await restartAfter(server, 0);
    await expectJob(server, 'setup').toSatisfy((job) => job.id !== id && !!job.tail);
    expect(sh(server, 'echo 0 >/tmp/go; pgrep -cxf "sleep 4711"')).toBe('1');
    await clone(server, host.commit('plain', { a: 'a' }));
    expect((await endOf(server, 'clone')).state).toBe('done');
    expect(await new V1Client(server).run('cat plain/a; pgrep -cxf "sleep 4711"')).toBe('a1');
  });

  test('a clone names the allow-list that refused it, and a stop in the middle leaves no folder', async () => {
    const url = host.commit('guarded', { a: 'a' });
    const server = await start({ network: 'allowlist' });
    await clone(server, url);
    expect((await endOf(server, 'clone')).message).toMatch('The allow-list refused this host.');

    const egress = { allow: [new URL(url).host] };
    server.configure({ sandbox: { driver: 'docker', network: 'allowlist', egress } });
    await server.cli('reload');
    const release = host.hold();
    onTestFinished(release);
    await clone(server, url);
    await expectJob(server, 'clone').toMatchObject({ tail: expect.stringMatching('Cloning into') });
    await server.api('POST /api/sandbox/stop');
    expect((await endOf(server, 'clone')).state).toBe('interrupted');
    release();
    await clone(server, url);
    expect(await endOf(server, 'clone')).toMatchObject({ state: 'done', output: expect.stringMatching('100%') });
  });

  test('a clone whose host is silent ends after 2 minutes', { timeout: 200_000 }, async () => {
    const server = await start({});
    onTestFinished(host.hold());
    const { startedAt } = (await clone(server, `${host.origin}/silent.git`)).body;
    await expect
      .poll(() => jobOf(server, 'clone'), { timeout: 180_000, interval: 1000 })
      .toMatchObject({ state: 'failed' });
    expect(Date.now() - startedAt).toBeGreaterThan(120_000);
    expect((await jobOf(server, 'clone')).message).toMatch('The host sent nothing for 2 minutes.');
  });
});

needing(missingCluster)('setup, on Kubernetes', () => {
  test('each new Pod runs it, and a clone says that busybox has no git', async () => {
    const namespace = await openNamespace();
    onTestFinished(() => namespace.close());
    const setup = ['sh', '-c', 'sleep 1; echo run | tee -a /workspace/runs'];
    const server = await startServer({ sandbox: namespace.settings({ setup }) });
    expect(await new V1Client(server).run('cat runs')).toBe('run');
    expect(await jobOf(server, 'setup')).toMatchObject({ state: 'done', output: 'run\n' });
    await server.api('POST /api/sandbox/stop');
    expect(await new V1Client(server).run('cat runs')).toBe('run\nrun');
    await server.api('POST /api/clone', { body: { url: 'https://example.invalid/app.git' } });
    expect((await endOf(server, 'clone')).message).toMatch('has no git');
  });
});
