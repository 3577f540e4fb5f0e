// compose.yaml as it is shipped, on images that are built already.
import { execFile, spawnSync } from 'node:child_process';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { API_KEY, everythingIn, startUpstream } from '../gateway/support.ts';
import { hostAddress } from '../support/claude.ts';
import { docker, missingEngine, needing, removeSandboxes } from '../support/needs.ts';
import { freePort } from '../support/server.ts';
import { PlainClient, V1Client } from '../support/terminal-clients.ts';

const works = (...[file, ...args]: string[]) => spawnSync(file, args).status === 0;
const command = [['docker', 'compose'], ['docker-compose']].find((words) => works(...words, 'version'));
const missing =
  missingEngine ||
  (!command && 'Docker Compose is not installed.') ||
  (!works('docker', 'image', 'inspect', 'sandterm-server') && 'The image is missing: docker compose build');

needing(missing)('docker compose up', () => {
  const server = { port: 0, key: '' };
  let env;
  let upstream;
  let instanceId: string;

  async function compose(...args: string[]) {
    const [file, ...words] = [...command, '--project-name', `sandterm-test-${process.pid}`, '--env-file', '/dev/null'];
    return (await promisify(execFile)(file, [...words, ...args], { env })).stdout.trim();
  }
  const up = () => compose('up', '--detach', '--no-build', '--wait');

  beforeAll(async () => {
    upstream = await startUpstream(hostAddress());
    server.port = await freePort();
    const { PATH, HOME, DOCKER_HOST } = process.env;
    env = {
      ...{ PATH, HOME, DOCKER_HOST, DOCKER_SOCKET: /^unix:\/\/(.*)/.exec(DOCKER_HOST ?? '')?.[1] },
      SANDTERM_PORT: server.port,
      SANDTERM_SANDBOX_NETWORK: 'gateway',
      SANDTERM_GATEWAY_API_KEY: API_KEY,
      SANDTERM_GATEWAY_UPSTREAM: upstream.url,
    };
    await up();
    server.key = /#key=(\w+)/.exec(await compose('logs', 'server'))[1];
    const query = "SELECT value ->> '$' FROM settings WHERE name = 'instanceId'";
    const read = `require('/app/node_modules/better-sqlite3')('sandterm.db').prepare(process.argv[1]).pluck().get()`;
    instanceId = await compose('exec', '-T', 'server', 'node', '-p', read, query);
  });

  afterAll(async () => {
    await compose('down', '--volumes');
    if (instanceId) removeSandboxes(instanceId);
    upstream.close();
  });

  test('serves the page on loopback alone, is healthy, and takes commands', async () => {
    const [{ State, NetworkSettings }] = JSON.parse(docker('inspect', await compose('ps', '--quiet', 'server')));
    expect(State.Health.Status).toBe('healthy');
    const published = Object.values(NetworkSettings.Ports).flatMap((bindings) => bindings ?? []);
    expect(published).toEqual([{ HostIp: '127.0.0.1', HostPort: `${server.port}` }]);
    const url = `http://127.0.0.1:${server.port}`;
    expect(await (await fetch(url)).text()).toContain('<script');
    expect(await compose('exec', '-T', 'server', 'sandterm', 'pair')).toMatch(`${url}/#key=${server.key}`);
  });

  test('Claude Code works through the gateway, with no network and without the key', async () => {
    const shell = new PlainClient(server, {}, [132, 40]);
    expect(await shell.run('id -u; stty size; wc -l </proc/net/route')).toBe('1000\n40 132\n1');
    expect(await shell.run("claude -p 'mock:say through the gateway' </dev/null")).toBe('through the gateway');
    const everything = everythingIn(`sandterm-${instanceId}-owner`);
    expect(everything.includes('ANTHROPIC_AUTH_TOKEN=sandterm-owner')).toBe(true);
    expect((everything + (await compose('logs'))).includes(API_KEY)).toBe(false);
  });

  test("a terminal keeps its process over a restart and a kill, on the server's own Node.js", async () => {
    const first = new V1Client(server);
    const pid = await first.run('echo $$');
    const own = await compose('exec', '-T', 'server', 'sh', '-c', 'cksum <"$(command -v node)"');
    expect(await first.run('cksum </.sandterm/runtime/js')).toBe(own);
    for (const end of ['restart', 'kill']) {
      await compose(end, 'server');
      await up();
      expect(await new V1Client(server, { terminal: await first.id() }).run('echo $$')).toBe(pid);
    }
  });

  test('the link, the files, the key to secrets and the gateway outlast down and up', async () => {
    await new PlainClient(server).run('echo kept > note');
    const headers = { authorization: `Bearer ${server.key}`, 'content-type': 'application/json' };
    const put = { method: 'PUT', headers, body: '{"value":"sealed"}' };
    await fetch(`http://127.0.0.1:${server.port}/api/secrets/TOKEN`, put);
    await compose('down');
    await up();
    expect(await new PlainClient(server).run('claude -p "mock:say $(cat note)" </dev/null')).toBe('kept');
    expect(await new V1Client(server).run('echo $TOKEN')).toBe('sealed');
  });
});
