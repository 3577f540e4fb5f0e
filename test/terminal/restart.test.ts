// What is left of terminals after the server stops or is killed.
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { docker, withDocker } from '../support/needs.ts';
import { sharedServer, startServer } from '../support/server.ts';
import { PlainClient, V1Client } from '../support/terminal-clients.ts';

withDocker('a restart of the server', () => {
  const shell = ['bash', '--norc'];
  const server = sharedServer({
    sandbox: { driver: 'docker' },
    profiles: {
      shell: { command: shell },
      kept: { command: shell, persist: true },
      brief: { command: ['sh', '-c', 'seq 100; exit 3'], persist: true },
    },
  });
  const pidsOf = (name) =>
    docker('exec', server.containerOf(), 'sh', '-c', `grep -lsx ${name} /proc/[0-9]*/comm | cut -d/ -f3`);
  const containerId = () => docker('inspect', '-f', '{{.Id}} {{.State.StartedAt}}', server.containerOf());

  test('a terminal that is ended while the sandbox starts never runs its program', async () => {
    const client = new V1Client(server);
    client.send({ type: 'kill' });
    expect((await client.frame('error')).message).toMatch(/ended before it had started/);
    expect((await server.api('GET /api/terminals')).body.terminals).toEqual([]);
  });

  test('Ctrl-C tells each socket why; afterwards a terminal shows its screen, and starts again', async () => {
    const [client, plain] = [new V1Client(server), new PlainClient(server)];
    await Promise.all([client.run('echo before'), plain.run('echo plain')]);
    expect(await server.stop('SIGINT')).toBe(0);
    expect((await plain.closed).code).toBe(1001);
    expect((await client.frame('exit')).reason).toBe('SERVER_STOPPED');
    expect(pidsOf('bash')).toBe('');

    await server.start();
    const terminal = await client.id();
    const ended = new V1Client(server, { terminal });
    expect((await ended.frame('exit')).message).toMatch(/ended when the server stopped/);
    expect(ended.text).toContain('>before<');
    expect((await server.api(`POST /api/terminals/${terminal}/restart`)).body.state).toBe('running');
    const again = new V1Client(server, { terminal });
    await again.run('echo after');
    await again.sees(/>before<.*>after</s);
  });

  test('after SIGKILL, vim has the same screen and pid, a job has its result, and no orphan is left', async () => {
    const [kept, plain] = [new V1Client(server), new PlainClient(server)];
    kept.type('vim -u NONE -N\r');
    await kept.sees(/~\s*\n~/);
    kept.type('iunsaved words');
    await kept.sees(/unsaved words.*INSERT/s);
    const job = new V1Client(server);
    job.type('echo waiting$((0+1)); until [ -e go ]; do read -t 0.1; done; echo unseen$((0+1)); exit 6\r');
    await job.sees('waiting1');
    plain.type("trap '' HUP; sleep 3600\r");
    await expect.poll(() => pidsOf('sleep')).not.toBe('');
    const [vim, container] = [pidsOf('vim'), containerId()];
    const screenOf = (client) => client.text.split('\n').slice(-24).join('\n');

    await server.stop('SIGKILL');
    docker('exec', server.containerOf(), 'touch', 'go');
    await server.start();
    const finished = new V1Client(server, { terminal: await job.id() });
    expect((await finished.frame('exit')).code).toBe(6);
    expect(finished.text).toContain('unseen1');
    const adopted = new V1Client(server, { terminal: await kept.id() });
    await expect.poll(() => screenOf(adopted)).toBe(screenOf(kept));
    expect([pidsOf('vim'), containerId(), pidsOf('sleep')]).toEqual([vim, container, '']);

    expect((await server.api(`GET /api/terminals/${await kept.id()}/jobs`)).body.jobs).toEqual(['vim']);
    adopted.type(' and more\x1b:wq saved\r');
    await expect.poll(() => pidsOf('vim')).toBe('');
    expect(await adopted.run('cat saved')).toBe('unsaved words and more');
    adopted.type('exit 5\r');
    expect((await adopted.frame('exit')).code).toBe(5);
  });

  test.each([
    ['shell', 'SIGTERM'],
    ['kept', 'SIGINT'],
  ])('the profile %s outlives %s, and ends with its terminal', async (profile, signal) => {
    const kept = new V1Client(server, { profile });
    const pid = await kept.run('echo $$');
    expect(await server.stop(signal)).toBe(0);
    expect((await kept.closed).code).toBe(1001);
    await server.start();
    const adopted = new V1Client(server, { terminal: await kept.id() });
    expect(await adopted.run('echo $$')).toBe(pid);
    await server.api(`DELETE /api/terminals/${await kept.id()}`);
    expect(pidsOf('bash').split('\n')).not.toContain(pid);
  });

  test('SIGTERM while the sandbox is being taken up ends nothing', async () => {
    const [client, plain] = [new V1Client(server), new PlainClient(server)];
    const pid = await client.run('echo $$');
    // Taking the sandbox up includes ending this orphan, which takes a second.
    plain.type(`sh -c 'trap ": >hung-up" HUP; echo deaf$((0+1)); while :; do sleep 0.1; done'\r`);
    await plain.sees('deaf1');
    await server.stop('SIGKILL');
    await server.start();
    await expect.poll(() => docker('exec', server.containerOf(), 'ls')).toContain('hung-up');
    expect(await server.stop()).toBe(0);
    await server.start();
    expect(await new V1Client(server, { terminal: await client.id() }).run('echo $$')).toBe(pid);
  });

  test('persistent programs wait for an engine that is away at the start, and one can be closed meanwhile', async () => {
    const [kept, closed] = [new V1Client(server, { profile: 'kept' }), new V1Client(server, { profile: 'kept' })];
    const pids = await Promise.all([kept.run('echo $$'), closed.run('echo $$')]);
    await server.stop();
    const socket = join(server.root, 'engine.sock');
    server.env.DOCKER_HOST = `unix://${socket}`;
    await server.start();
    expect((await server.api(`DELETE /api/terminals/${await closed.id()}`)).status).toBe(204);

    symlinkSync(process.env.DOCKER_HOST?.replace('unix://', '') ?? '/var/run/docker.sock', socket);
    expect(await new V1Client(server, { terminal: await kept.id() }).run('echo $$')).toBe(pids[0]);
    await expect.poll(() => pidsOf('bash').split('\n')).not.toContain(pids[1]);
  });

  test('a short persistent program gives its last lines and its exit code, every time', async () => {
    const clients = Array.from({ length: 8 }, () => new V1Client(server, { profile: 'brief' }));
    for (const client of clients) {
      expect((await client.frame('exit')).code).toBe(3);
      expect(client.text).toMatch(/\n99\n100$/);
    }
  });

  test('a persistent terminal keeps its last screen when it is killed, and starts again below it', async () => {
    const first = new V1Client(server, { profile: 'kept' });
    await first.run('echo before');
    first.send({ type: 'kill' });
    await first.frame('exit');
    expect(first.text).toMatch(/>before<\/>\s+\S+\$$/);
    await server.api(`POST /api/terminals/${await first.id()}/restart`);
    const again = new V1Client(server, { terminal: await first.id() });
    await again.run('echo after');
    await again.sees(/>before<.*>after</s);
  });
});

test('a kill that is still tidying up leaves the next start alone', async () => {
  const server = await startServer({ profiles: { shell: { command: ['sh'] } } });
  let client = new V1Client(server);
  const terminal = await client.id();
  for (let round = 0; round < 10; round++) {
    await client.run('true');
    const exited = new Promise((resolve) => {
      client.socket.on('message', (data, isBinary) => isBinary || JSON.parse(data).type !== 'exit' || resolve(null));
    });
    client.send({ type: 'kill' });
    await exited;
    expect((await server.api(`POST /api/terminals/${terminal}/restart`)).status).toBe(200);
    client = new V1Client(server, { terminal });
  }
});

test('an exited terminal is forgotten after terminals.keepExited', async () => {
  const server = await startServer({ terminals: { keepExited: '300ms' }, profiles: { brief: { command: ['true'] } } });
  await new V1Client(server).frame('exit');
  await expect.poll(async () => (await server.api('GET /api/terminals')).body.terminals).toEqual([]);
});
