// With no supervisor, a persistent terminal runs under tmux.
import { expect, test, vi } from 'vitest';
import { docker, withDocker } from '../support/needs.ts';
import { sharedServer } from '../support/server.ts';
import { V1Client } from '../support/terminal-clients.ts';

const numbers = (from, to) => Array.from({ length: to - from + 1 }, (_, index) => from + index).join('\n');

withDocker('a persistent terminal with no supervisor', () => {
  const server = sharedServer({
    sandbox: { driver: 'docker', supervisor: false, docker: { exec: 'api' } },
    profiles: {
      kept: { command: ['bash', '--norc'], env: { PS1: '$' }, persist: true },
      brief: { command: ['sh', '-c', 'seq 300; exit 3'], persist: true },
    },
  });
  const sh = (script: string) => docker('exec', server.containerOf(), 'sh', '-c', `${script}; true`);
  const isClean = () => expect.poll(() => sh('ls /dev/shm; pgrep -l "tmux|bash|sleep"'), { interval: 200 }).toBe('');
  const reattach = async (client) => new V1Client(server, { terminal: await client.id() });

  test('shows all that a brief program printed, and its exit code', async () => {
    const client = new V1Client(server, { profile: 'brief' });
    expect((await client.frame('exit')).code).toBe(3);
    expect(client.text).toBe(numbers(1, 300));
    await isClean();
  });

  test('has the same process and scrollback after a crash, and an exit meanwhile has its code', async () => {
    const [shell, job] = [new V1Client(server), new V1Client(server)];
    const pid = await shell.run('echo $$ $TERM $TMUX');
    expect(pid).toMatch(/^\d+ xterm-256color$/);
    shell.type('echo waiting$$; until [ -e go ]; do sleep 0.1; done; seq 100; : >went\r');
    job.type('echo waiting$$; until [ -e go ]; do sleep 0.1; done; echo last$((0+1)); exit 7\r');
    await Promise.all([shell.sees(/waiting\d/), job.sees(/waiting\d/)]);
    await server.stop('SIGKILL');
    sh(': >go; until [ -e went ] && pgrep -f "wait-for [e]nd$"; do sleep 0.1; done');
    await server.start();

    const [again, ended] = [await reattach(shell), await reattach(job)];
    await again.sees(`${numbers(1, 100)}\n$`);
    expect(await again.run('echo $$ $TERM')).toBe(pid);
    expect((await ended.frame('exit')).code).toBe(7);
    expect(ended.text).toMatch(/\nlast1\nexit$/);

    again.type('setsid sleep 999 & sleep 999\r');
    await expect.poll(() => sh('pgrep -cx sleep')).toBe('2');
    await server.api(`DELETE /api/terminals/${await shell.id()}`);
    await isClean();
  });

  test('leaves no session if the server is killed as one begins, or as one is closed', async () => {
    const closing = new V1Client(server);
    await closing.run('true');
    const id = await closing.id();
    new V1Client(server).socket.on('error', () => {});
    server.api(`DELETE /api/terminals/${id}`).catch(() => {});
    await vi.waitUntil(() => sh('ls /dev/shm').replace(`sandterm-${id}`, ''), 30_000);
    await server.stop('SIGKILL');
    await server.start();
    const { terminals } = (await server.api('GET /api/terminals')).body;
    await Promise.all(terminals.map(({ id }) => server.api(`DELETE /api/terminals/${id}`)));
    await isClean();
  });

  test('keeps its last screen when the sandbox stops, and a restart leaves that stopped', async () => {
    const stopped = new V1Client(server);
    await stopped.run('echo before the stop');
    await server.api('POST /api/sandbox/stop');
    const last = await reattach(stopped);
    await last.frame('exit');
    expect(last.text).toMatch(/^\$printf.*>before the stop<\/>\n\$/s);

    const shell = new V1Client(server);
    await shell.run('true');
    await server.stop();
    docker('kill', server.containerOf());
    await server.start();
    const ended = await reattach(shell);
    expect(await ended.frame('exit')).toMatchObject({ reason: 'SERVER_STOPPED' });
    expect(ended.text).toContain('</>');
    expect(docker('inspect', '-f', '{{.State.Running}}', server.containerOf())).toBe('false');
  });
});
