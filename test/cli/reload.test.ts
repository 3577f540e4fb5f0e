// Changing the config of a server that is running.
import { readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { spawn } from 'node-pty';
import { expect, onTestFinished, test } from 'vitest';
import { isServerRunning } from '../../server/store/locks.ts';
import { docker, withDocker } from '../support/needs.ts';
import { CLI, freePort, newServer, startServer } from '../support/server.ts';
import { V1Client } from '../support/terminal-clients.ts';

const profiles = { shell: { command: ['sh'] } };

test('a reload applies what it can and names the rest, and a bad file changes nothing, with no socket dropped', async () => {
  const server = newServer({ profiles });
  expect(await server.cli('reload')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('No server is running'),
  });
  await server.start(['--port', `${await freePort()}`, '--workspace', server.home]);
  const first = new V1Client(server);
  const pid = await first.run('echo $$');
  const file = join(server.root, 'sandterm.yaml');
  const origin = 'https://app.example.com';

  const changed = {
    origin,
    host: 'localhost',
    port: 1,
    profiles: { ...profiles, added: { command: ['sh'] } },
    sandbox: { env: { WORD: 'a secret' }, memory: '1g', workspace: server.root },
    files: { download: false },
    limits: { socketsPerUser: 2 },
  };
  server.configure(changed);
  const restart = 'Not applied until the server restarts: host';
  const { code, stdout } = await server.cli('reload');
  expect([code, ...stdout.trim().split('\n')]).toEqual([
    0,
    `Read ${file}.`,
    'Applied: origin, sandbox.env, profiles, files.download, limits.socketsPerUser',
    "Applied at each sandbox's next start: sandbox.memory",
    restart,
  ]);
  expect(await new V1Client(server, { profile: 'added' }).run('echo $WORD $PWD')).toBe(`a secret ${server.home}`);
  expect((await new V1Client(server).closed).reason).toContain('2 connections open');
  const me = await server.api('GET /api/me', { headers: { origin } });
  expect([me.headers.get('access-control-allow-origin'), me.body.files.download]).toEqual([origin, false]);
  expect((await server.cli('pair')).stdout).toMatch(`${origin}/#key=`);

  for (const [spoil, why] of [
    [() => server.configure({ sandbox: { memroy: '1g' } }), /sandbox.memroy: unknown key/],
    [() => server.configure({ sandbox: { network: 'gateway' } }), /no key is set/],
    [() => rmSync(file), /no such file/],
  ]) {
    spoil();
    expect(await server.cli('reload')).toMatchObject({ code: 1, stdout: '', stderr: expect.stringMatching(why) });
  }
  server.configure(changed);
  expect((await server.cli('reload')).stdout).toBe(`Read ${file}.\n${restart}\n`);

  server.configure({ profiles });
  server.child.kill('SIGHUP');
  await expect.poll(async () => (await server.api('GET /api/me')).body.profiles).toHaveLength(1);
  expect((await server.api('GET /api/me', { headers: { origin } })).status).toBe(403);
  expect(await first.run('echo $$')).toBe(pid);
  const { entries } = (await server.api('GET /api/admin/audit?search=config.reload')).body;
  expect(entries.map(({ action }) => action.includes('failed'))).toEqual([false, false, true, true, true, false]);
  expect(JSON.stringify(entries) + server.log).not.toContain('a secret');
});

test('in a terminal, SIGHUP reloads, and the end of that terminal stops the server', async () => {
  const server = newServer();
  const argv = [CLI, '--data-dir', server.dataDir, '--no-open', '--port', '0'];
  const pty = spawn(process.execPath, argv, { cwd: server.root, env: server.env });
  onTestFinished(() => pty.kill('SIGKILL'));
  let output = '';
  pty.onData((text) => {
    output += text;
  });
  await expect.poll(() => output).toContain('#key=');
  pty.kill('SIGHUP');
  await expect.poll(() => output).toContain('reloaded the config');
  pty.destroy();
  await expect.poll(() => isServerRunning(server.dataDir)).toBe(false);
});

test("the doctor says whether there is a supervisor, and leaves the server's alone", async () => {
  const kept = { shell: { command: ['sh'], persist: true } };
  const server = await startServer({ profiles: kept });
  const client = new V1Client(server);
  const pid = await client.run('echo $$');
  const files = readdirSync(server.dataDir);
  // Nothing else of this machine's is found, such as its tmux or its own Claude Code.
  server.env.PATH = server.home;
  for (const name of ['sh', 'hostname'])
    writeFileSync(join(server.home, name), `#!/bin/sh\nexec /bin/${name} "$@"`, { mode: 0o755 });
  expect((await server.cli('doctor')).stdout).toMatch(/^ok +image: .*\nok +supervisor: It runs/m);
  expect([await client.run('echo $$'), readdirSync(server.dataDir)]).toEqual([pid, files]);

  server.configure({ profiles: kept, sandbox: { supervisor: false } });
  expect((await server.cli('doctor')).stdout).toMatch(/lacks tmux.*\n.*\nnote +supervisor: .*turns it off/);
});

withDocker('on Docker', () => {
  test('a sandbox is older than its config or image until it is rebuilt, and less network stops it at once', async () => {
    const image = `sandterm-test-reload-${process.pid}`;
    docker('tag', 'sandterm-sandbox', image);
    onTestFinished(() => void docker('rmi', image));
    const server = await startServer({ profiles, sandbox: { driver: 'docker', image } });
    const reload = async (more) => {
      server.configure({ profiles, sandbox: { driver: 'docker', image, ...more } });
      const { stdout } = await server.cli('reload');
      return { stdout, ...(await server.api('GET /api/sandbox')).body };
    };
    const client = new V1Client(server);
    await client.run('echo work >file');
    expect(await reload({ idleTimeout: '5h' })).not.toHaveProperty('outdated');
    docker('commit', '--pause=false', server.containerOf(), image);
    expect((await reload({ memory: '300m' })).outdated).toEqual(['config', 'image']);

    expect((await server.api('POST /api/sandbox/rebuild')).body.state).toBe('running');
    expect((await client.frame('exit')).message).toContain('You rebuilt the sandbox');
    expect(docker('inspect', '-f', '{{.HostConfig.Memory}}', server.containerOf())).toBe(`${300 * 2 ** 20}`);
    expect(await reload({ memory: '300m' })).not.toHaveProperty('outdated');

    const next = new V1Client(server);
    expect(await next.run('cat file')).toBe('work');
    expect(await reload({ network: 'none' })).toMatchObject({
      state: 'stopped',
      stdout: expect.stringMatching(/changed: 1$/m),
    });
    expect((await next.frame('exit')).message).toContain('network or folders changed');
  });
});
