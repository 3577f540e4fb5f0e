// The chart on the test cluster, with the real images, used through its Service.
import { spawn, spawnSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { filesOf } from '../files/support.ts';
import { Visitor } from '../previews/support.ts';
import { ChatClient } from '../support/chat-client.ts';
import {
  forward,
  inCluster,
  kubectl,
  NODE_IP,
  restartApiServer,
  runInCluster,
  SERVER_IMAGE,
} from '../support/cluster.ts';
import { PlainClient, V1Client } from '../support/terminal-clients.ts';

const API_KEY = 'made-up-key';

/** The test cluster's node is this machine. */
function pidsOfPod(uid: string): string[] {
  const isInPod = (pid: string) => {
    try {
      return readFileSync(`/proc/${pid}/cgroup`, 'utf8').includes(`/pod${uid}/`);
    } catch {
      return false;
    }
  };
  return readdirSync('/proc').filter(Number).filter(isInPod);
}

export function installedChart() {
  const namespace = `chart-${randomBytes(4).toString('hex')}`;
  const sandboxNamespace = `${namespace}-sandterm-sandboxes`;
  const beside = (...args: string[]) => kubectl('-n', namespace, ...args);
  const among = (...args: string[]) => kubectl('-n', sandboxNamespace, ...args);
  const service = { host: '', port: 7777 };
  const server = { url: '', port: 0, key: '' };
  let mock;
  let route;

  async function startMock(): Promise<string> {
    const env = { ...process.env, HOST: NODE_IP, PORT: '0', MOCK_KEY: API_KEY };
    mock = spawn(...inCluster(process.execPath, 'test/support/mock-anthropic.mjs'), { env });
    return /http\S+/.exec(await once(mock.stdout, 'data'))[0];
  }

  async function say(text: string) {
    const chat = new ChatClient(server);
    onTestFinished(() => chat.close());
    return (await chat.say(await chat.create(), text)).text;
  }

  const isReady = () =>
    fetch(`${server.url}/readyz`, { signal: AbortSignal.timeout(5000) }).then(
      ({ ok }) => ok,
      () => false,
    );
  const answers = () => vi.waitUntil(isReady, { timeout: 80_000, interval: 250 });

  beforeAll(async () => {
    route = await forward(service);
    Object.assign(server, { port: route.port, url: `http://127.0.0.1:${route.port}` });
    await kubectl('create', 'namespace', namespace);
    await kubectl('label', 'namespace', namespace, 'pod-security.kubernetes.io/enforce=restricted');
    await beside('create', 'secret', 'generic', 'anthropic', `--from-literal=apiKey=${API_KEY}`);
    const values = {
      image: SERVER_IMAGE,
      defaultProfile: 'shell',
      secrets: { SANDTERM_GATEWAY_API_KEY: { name: 'anthropic', key: 'apiKey' } },
      config: {
        publicUrl: server.url,
        gateway: { upstream: await startMock() },
        sandbox: { network: 'gateway' },
        profiles: { shell: { command: ['bash', '-l'] } },
      },
    };
    await runInCluster(
      ['helm', 'install', 'sandterm', 'docker/helm', '-n', namespace, '-f', '-'],
      JSON.stringify(values),
    );
    await beside('rollout', 'status', 'deploy/sandterm', '--timeout=150s');
    service.host = await beside('get', 'service/sandterm', '-o', 'jsonpath={.spec.clusterIP}');
    server.key = /key=(\w+)/.exec(await beside('exec', 'deploy/sandterm', '--', 'sandterm', 'pair', '--no-open'))[1];
    await answers();
  });

  afterAll(async () => {
    route?.close();
    mock?.kill();
    await kubectl('delete', 'namespace', namespace, sandboxNamespace, '--wait=false', '--ignore-not-found');
  });

  test('a terminal, files and a chat share a sandbox, whose files outlive its Pod', async () => {
    const terminal = new V1Client(server);
    expect(await terminal.run('echo typed >note; git init -q . && git status -s')).toBe('?? note');
    expect(terminal.frames).toContainEqual({ type: 'status', message: 'Starting your sandbox…' });

    const [files, bytes] = [filesOf(server), randomBytes(3_000_000)];
    expect(await files.put('upload', bytes)).toMatchObject({ status: 201 });
    // The scripted API answers only to the key in the Secret, which the sandbox never has.
    expect(await say('mock:bash cat note')).toContain('typed');
    expect(await terminal.run(`env | grep -c ${API_KEY}`)).toBe('0');

    await among('delete', 'pods', '--all', '--wait=false');
    expect(await terminal.frame('exit')).toMatchObject({ message: expect.stringContaining('deleted from outside') });
    expect(await new V1Client(server).run('cat note')).toBe('typed');
    expect(Buffer.from(await (await files.get('upload')).arrayBuffer()).equals(bytes)).toBe(true);
  });

  test('a preview reaches a server on the loopback of a Pod', async () => {
    const terminal = new V1Client(server);
    await terminal.id();
    terminal.type(`node -e "http.createServer((_, r) => r.end('inside')).listen(3000, '127.0.0.1')"\r`);
    const headers = { authorization: `Bearer ${server.key}`, 'content-type': 'application/json' };
    const ask = async (path, init = {}) => (await fetch(`${server.url}/api/${path}`, { headers, ...init })).json();
    await expect.poll(() => ask('ports')).toEqual({ ports: [{ port: 3000, command: 'node' }] });
    const visitor = new Visitor(server, (await ask('previews', { method: 'POST', body: '{"port":3000}' })).url);
    await visitor.follow();
    expect((await visitor.get()).body).toBe('inside');
    terminal.type('\x03');
  });

  test('a restart of the API server loses no terminal, and leaks no program that ran by exec', async () => {
    const [terminal, plain] = [new V1Client(server), new PlainClient(server)];
    const pid = await terminal.run('echo $$');
    const plainPid = await plain.run('echo $$');

    await restartApiServer();
    await plain.closed;
    expect(await terminal.run('echo $$')).toBe(pid);
    await expect.poll(() => terminal.run(`[ -e /proc/${plainPid} ] || echo gone`)).toBe('gone');
    expect(await say('mock:say back again')).toBe('back again');
  });

  test('a terminal and a chat outlive a server that is killed, and no credential is logged', async () => {
    const terminal = new V1Client(server);
    const pid = await terminal.run('echo $$');
    expect(await terminal.run('touch /.sandterm/file 2>&1')).toContain('Read-only');
    const headers = { authorization: `Bearer ${server.key}`, 'content-type': 'application/json' };
    await fetch(`${server.url}/api/secrets/TOKEN`, { method: 'PUT', headers, body: '{"value":"sealed"}' });
    const log = await beside('logs', 'deploy/sandterm');
    expect(log).toContain('listening');
    expect(log).not.toMatch(new RegExp(`${server.key}|${API_KEY}`));

    const before = new ChatClient(server);
    const chatId = await before.create();
    const { requestId } = await before.prompt(chatId, 'mock:bash touch allowed; ls allowed');

    // Deleting the Pod would let it stop in good order, and from inside, a container's first process cannot be killed.
    const podUid = await beside('get', 'pods', '-o', 'jsonpath={.items[0].metadata.uid}');
    // Some end with the first, before their own turn.
    spawnSync('sh', ['-c', 'kill -KILL "$@"', 'sh', ...pidsOfPod(podUid)]);
    await terminal.closed;
    await beside('delete', 'pods', '--all');
    await answers();
    const again = new V1Client(server, { terminal: await terminal.id() });
    await again.frame('attached');
    expect(await again.run('echo $$')).toBe(pid);
    expect(await new V1Client(server).run('echo $TOKEN')).toBe('sealed');
    const after = new ChatClient(server);
    onTestFinished(() => after.close());
    await after.call('chat.open', { chatId });
    await after.call('permission.respond', { requestId, allow: true });
    expect(await after.finished(chatId)).toMatchObject({ status: 'success', text: expect.stringContaining('allowed') });
  });

  test("the server may read no Secret, and touch no Pod outside the sandboxes' namespace", async () => {
    const may = (where: string, ...action: string[]) =>
      kubectl('auth', 'can-i', ...action, '-n', where, `--as=system:serviceaccount:${namespace}:sandterm`).catch(
        ({ stdout }) => stdout.trim(),
      );
    const answered = await Promise.all([
      may(sandboxNamespace, 'create', 'pods'),
      may(sandboxNamespace, 'get', 'secrets'),
      may(namespace, 'get', 'secrets'),
      may(namespace, 'create', 'pods'),
      may('default', 'list', 'pods'),
    ]);
    expect(answered).toEqual(['yes', 'no', 'no', 'no', 'no']);
  });

  test('the API server accepts the optional parts, and the network policies', async () => {
    const options =
      'ingress.enabled=true,ingress.host=term.example,ingress.tlsSecret=tls,gatewayService.enabled=true,sandboxes.quota.pods=9';
    const manifests = await runInCluster([
      'helm',
      'template',
      'sandterm',
      'docker/helm',
      '-n',
      namespace,
      '--set',
      options,
    ]);
    const accepted = await runInCluster(['kubectl', 'apply', '--dry-run=server', '-o', 'name', '-f', '-'], manifests);
    for (const part of ['ingress', 'resourcequota', 'sandterm-deny', 'sandterm-internet', 'k8s.io/sandterm-gateway']) {
      expect(accepted).toContain(part);
    }
  });
}
