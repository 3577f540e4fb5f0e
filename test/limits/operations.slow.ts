// What an admin and an operator do: limits, users' sandboxes, the audit log, metrics, backups and the doctor.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, mkdirSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { describe, expect, onTestFinished, test } from 'vitest';
import { API_KEY, startUpstream } from '../gateway/support.ts';
import { docker, removeSandboxes, withDocker } from '../support/needs.ts';
import { newServer, sharedServer, startServer } from '../support/server.ts';
import { PlainClient, V1Client } from '../support/terminal-clients.ts';

const profiles = { shell: { command: ['sh'] } };
const sandbox = { driver: 'docker', docker: { exec: 'api' } };

withDocker('operations', () => {
  describe('on a running server', () => {
    const server = sharedServer({ sandbox, profiles, limits: { sandboxes: 2, terminalsPerUser: 2 } });
    const admin = (route, body?) => server.api(route.replace(' ', ' /api/admin'), { body });
    const find = async (id) => (await admin('GET /users')).body.users.find((user) => user.id === id);
    async function addUser(name) {
      const { id, token } = (await admin('POST /users', { name })).body;
      return { id, port: server.port, key: token };
    }

    test('an admin sees what a sandbox uses, and stops or rebuilds it with the files kept', async () => {
      const ann = await addUser('ann');
      const client = new V1Client(ann);
      await client.run('echo typed-secret >file; echo lost >/tmp/file');
      await expect.poll(async () => (await find(ann.id)).sandbox.memoryBytes).toBeGreaterThan(0);
      expect(await find(ann.id)).toMatchObject({
        terminals: 1,
        sandbox: { state: 'running', cpu: expect.any(Number) },
      });

      await admin(`POST /users/${ann.id}/rebuild`);
      expect((await client.frame('exit')).message).toMatch(/admin rebuilt/);
      expect(await new PlainClient(ann).run('cat file; ls /tmp/file 2>/dev/null')).toBe('typed-secret');
      await admin(`POST /users/${ann.id}/stop`);
      expect((await find(ann.id)).sandbox.state).toBe('stopped');
    });

    test('removing a user closes their sockets and stops their sandbox; only a purge deletes their files', async () => {
      const bob = await addUser('bob');
      const client = new V1Client(bob);
      await client.run(':');
      const volumes = () => docker('volume', 'ls', '-q', '--filter', `name=${bob.id}`);
      await server.cli('user', 'remove', 'bob');
      await client.closed;
      await expect.poll(async () => (await find(bob.id)).sandbox.state).toBe('stopped');
      expect(volumes()).toContain('workspace');
      expect((await admin(`POST /users/${bob.id}/purge`)).status).toBe(204);
      expect([volumes(), await find(bob.id)]).toEqual(['', undefined]);
    });

    test('a lost token is replaced, and a user who was removed by mistake is restored with their files', async () => {
      const fay = await addUser('fay');
      const client = new V1Client(fay);
      await client.run('echo kept >file');
      const statusOf = async (token) => (await server.api('GET /api/me', { token })).status;
      const { token } = (await admin(`POST /users/${fay.id}/token`)).body;
      await client.closed;
      expect([await statusOf(fay.key), await statusOf(token)]).toEqual([401, 200]);
      expect((await admin('POST /users/owner/token')).status).toBe(403);

      await admin(`DELETE /users/${fay.id}`);
      expect((await admin(`POST /users/${fay.id}/token`)).body.message).toMatch(/Restore them first/);
      const namesake = await addUser('fay');
      expect((await admin(`POST /users/${fay.id}/restore`)).body.message).toMatch(/Another user is named "fay"/);
      await admin(`DELETE /users/${namesake.id}`);
      await admin(`POST /users/${fay.id}/stop`);
      expect((await admin(`POST /users/${fay.id}/restore`)).status).toBe(204);
      expect(await statusOf(token)).toBe(401);
      const key = (await admin(`POST /users/${fay.id}/token`)).body.token;
      expect(await new PlainClient({ ...fay, key }).run('cat file')).toBe('kept');
      await admin(`POST /users/${fay.id}/stop`);
    });

    test('someone who connects during a purge gets an empty sandbox that they can write to', async () => {
      const eve = await addUser('eve');
      const first = new PlainClient(eve);
      await first.run(': >old');
      const purged = admin(`POST /users/${eve.id}/purge`);
      await first.closed;
      expect(await new PlainClient(eve).run(': >new; ls')).toBe('new');
      expect((await purged).status).toBe(204);
      await admin(`POST /users/${eve.id}/stop`);
    });

    test('one terminal or one sandbox too many is refused, with the limit', async () => {
      const [cat, dan] = [await addUser('cat'), await addUser('dan')];
      await Promise.all([new V1Client(cat).id(), new V1Client(cat).id(), new V1Client(server).id()]);
      expect((await new V1Client(cat).frame('error')).message).toMatch(/2 terminals running/);
      expect((await new V1Client(dan).frame('error')).message).toMatch(/limit of 2 running sandboxes/);

      expect((await admin(`POST /users/${dan.id}/rebuild`)).status).toBe(429);
      expect((await admin('GET /audit?search=DAN+rebuild')).body.entries).toMatchObject([
        { action: 'sandbox.rebuild-failed', detail: { user: 'dan', error: 'LIMIT_REACHED' } },
      ]);
    });

    test('the audit log says who did what, in pages, and holds nothing that was typed', async () => {
      const { entries } = (await admin('GET /audit')).body;
      const told = entries.map(({ actor, action }) => `${actor} ${action}`);
      const expected = ['owner user.add', 'ann terminal.start', 'owner sandbox.rebuild', 'command line user.remove'];
      expect(told).toEqual(expect.arrayContaining([...expected, 'owner sandbox.purge']));
      expect(JSON.stringify(entries)).not.toContain('typed-secret');
      expect((await admin(`GET /audit?before=${entries[0].id}&limit=2`)).body.entries).toEqual(entries.slice(1, 3));
    });

    test('metrics and readiness tell the state', async () => {
      expect((await server.api('GET /metrics')).body).toMatch(/^sandterm_sandboxes 2$.*^sandterm_terminals 3$/ms);
      expect((await server.api('GET /readyz', { token: null })).body).toEqual({ status: 'ok' });
    });

    test('the doctor finds all well, and leaves nothing behind', async () => {
      const { code, stdout } = await server.cli('doctor');
      expect(
        stdout
          .match(/^\w+ +[\w ]+:/gm)
          .join()
          .replace(/ +/g, ' '),
      ).toBe('ok engine:,ok image:,ok supervisor:,ok Claude Code:,note network:,ok port:,ok public URL:,ok previews:');
      expect(code).toBe(0);
      expect(docker('volume', 'ls', '-q', '--filter', 'name=sandterm-doctor')).toBe('');
    });
  });

  test('the doctor names the fix for every missing command, a busy port and a dead engine', async () => {
    const holder = createServer().listen(0, '127.0.0.1');
    onTestFinished(() => void holder.close());
    await once(holder, 'listening');
    const broken = { top: { command: ['no-such-cli'] }, ...profiles, edit: { command: ['nor-this'] } };
    const server = newServer({ sandbox, port: holder.address().port, profiles: broken });
    const { code, stdout, stderr } = await server.cli('doctor');
    expect(stdout).toMatch(
      /^FAIL +image: .* no-such-cli \(for the profile top\) and nor-this .*\n +Fix: .*sandbox.image/m,
    );
    expect(stdout).toMatch(/^ok +Claude Code: .*\nFAIL +port: .*\n +Fix: .*--port/m);
    expect(stderr).not.toContain('{');
    expect(code).toBe(1);
    server.env.DOCKER_HOST = `unix://${server.root}/absent.sock`;
    expect((await server.cli('doctor')).stdout).toMatch(/^FAIL +engine: .*\n +Fix: Start Docker/);
  });

  test('a backup of a running server restores its users, terminals and files, by the steps in the manual', async () => {
    const server = await startServer({ sandbox, profiles });
    const ann = { port: server.port, key: await server.addUser('ann') };
    const client = new V1Client(ann);
    await client.run('echo work >file; echo home >~/file');
    const { instanceId } = server;
    const backups = join(server.root, 'backups');
    mkdirSync(backups);
    const file = join(backups, 'sandterm.db');
    expect((await server.cli('backup', file)).stdout).toBe(`${file}\n`);
    expect((await server.cli('backup', file)).stderr).toMatch(/exists already/);
    const [save, restore] = [...readFileSync('docs/operations.md', 'utf8').matchAll(/```sh\n(for .*?)```/gs)].map(
      ([, script]) => script.replace('name=^sandterm-', `name=^sandterm-${instanceId}`),
    );
    execFileSync('sh', ['-ec', save], { cwd: backups });

    await server.stop();
    removeSandboxes(instanceId);
    rmSync(server.dataDir, { recursive: true });
    mkdirSync(server.dataDir);
    copyFileSync(file, join(server.dataDir, 'sandterm.db'));
    execFileSync('sh', ['-ec', restore], { cwd: backups });
    await server.start();
    expect(await new PlainClient(ann).run('cat file ~/file; echo more >>file && echo writable')).toBe(
      'work\nhome\nwritable',
    );
    expect((await server.api('GET /api/terminals', { token: ann.key })).body.terminals).toMatchObject([
      { id: await client.id() },
    ]);
  });
});

test('the audit log forgets what is older than its retention', async () => {
  const server = newServer({ audit: { retention: '1ms' } });
  await server.addUser('ann');
  await server.start();
  expect((await server.api('GET /api/admin/audit')).body.entries).toEqual([]);
});

test('a search reads the whole audit log, and a revocation says whose credential and which', async () => {
  const server = await startServer();
  const token = await server.addUser('Zoë');
  const { id } = (await server.api('POST /api/tokens', { token, body: { label: '100% "laptop"' } })).body;
  await server.api(`DELETE /api/credentials/${id}`, { token });
  const db = new Sqlite(join(server.dataDir, 'sandterm.db'));
  db.exec(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 2000)
    INSERT INTO audit SELECT NULL, unixepoch() * 1000, NULL, 'someone', 'filler', '{}' FROM n`).close();
  const search = async (query) => (await server.api(`GET /api/admin/audit?${new URLSearchParams(query)}`)).body.entries;
  const [revoked, made, ...others] = await search({ search: 'ZOË % "laptop"' });
  expect([made.action, others]).toEqual(['token.create', []]);
  expect(revoked.detail).toEqual({ user: 'Zoë', kind: 'token', label: '100% "laptop"', credential: id });
  expect(await search({ search: 'laptop', before: revoked.id })).toEqual([made]);
  expect(await search({ search: 'filler', limit: 1000 })).toHaveLength(1000);
});

test("the doctor tries the gateway's settings, port, upstream and key", async () => {
  const upstream = await startUpstream();
  onTestFinished(upstream.close);
  const server = newServer();
  const report = async (gateway) => {
    server.configure({ gateway: { port: 0, upstream: upstream.url, ...gateway } });
    const { stdout, stderr } = await server.cli('doctor');
    expect(stdout + stderr).not.toMatch(/made-up|{/);
    return stdout.match(/^\w+ +gateway: .*/gm).join('\n');
  };
  // Nothing of this machine's is looked for, such as its own Claude Code.
  server.env.PATH = server.home;
  expect(await report({ apiKey: API_KEY })).toMatch(/^ok .* accepts the key\.$/);
  const port = Number(new URL(upstream.url).port);
  expect(await report({ apiKey: 'made-up-wrong', port })).toMatch(/^FAIL .*in use.*\nFAIL .*refused the .* key/);
  expect(await report({ apiKeyFile: 'absent' })).toMatch(/^FAIL .*gateway.apiKeyFile/);
});
