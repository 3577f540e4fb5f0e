// The test cluster (scripts/test-cluster), reached from whichever network namespace the tests run in.
import { execFile, execFileSync, spawn, spawnSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';

const SCRIPT = resolve('scripts/test-cluster');
const DIR = process.env.TEST_CLUSTER_DIR ?? '/var/tmp/test-cluster';
export const NODE_IP = '10.200.0.1';
export const SERVER_IMAGE = process.env.TEST_SERVER_IMAGE ?? 'sandterm-server';
export const BUSYBOX = 'localhost/busybox:test';

/** A command line that runs in the cluster's network, with KUBECONFIG and kubectl. */
export const inCluster = (...argv: string[]): [string, string[]] => [SCRIPT, ['run', DIR, ...argv]];

export async function runInCluster(argv: string[], input = ''): Promise<string> {
  const running = promisify(execFile)(...inCluster(...argv));
  running.child.stdin.on('error', () => {}).end(input);
  return (await running).stdout.trim();
}

export const kubectl = (...args: string[]) => runInCluster(['kubectl', ...args]);
export const recycleVolumes = () => promisify(execFile)(SCRIPT, ['recycle', DIR]);
export const restartApiServer = () => promisify(execFile)(SCRIPT, ['restart-api', DIR]);

/** Copies an image from the Docker engine to the node. */
export const loadImage = (name: string) =>
  execFileSync('sh', ['-c', 'docker save "$1" | "$2" load "$3" /dev/stdin', 'sh', name, SCRIPT, DIR], {
    stdio: 'pipe',
  });

export const missingCluster =
  spawnSync(...inCluster('true')).status !== 0 && `No cluster is running: scripts/test-cluster up ${DIR}`;

export function missingImage(name: string) {
  const { stdout } = spawnSync(SCRIPT, ['images', DIR], { encoding: 'utf8' });
  return (
    !stdout.includes(`/${name}:latest`) &&
    `The cluster lacks an image: docker save ${name} | scripts/test-cluster load ${DIR} /dev/stdin`
  );
}

// Runs in the cluster's network. A socket keeps the network that it was made in, so it can be handed over.
const RELAY = `const { connect } = require('node:net');
process.on('disconnect', process.exit).on('message', (target, near) => {
  const far = connect({ ...target, noDelay: true });
  for (const [from, to] of [[near.setNoDelay(), far], [far, near]]) from.on('error', () => to.destroy()).pipe(to);
});`;

/** A local port that leads to an address in the cluster, which may be given later. */
export async function forward(target: { host?: string; port: number }) {
  const startRelay = () => spawn(...inCluster(process.execPath, '-e', RELAY), { stdio: [0, 1, 2, 'ipc'] });
  let relay = startRelay();
  const server = createServer({ pauseOnConnect: true }, (socket) => relay.send(target, socket, () => {}));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    port: server.address().port,
    /** Cuts every connection that is open. */
    drop() {
      relay.kill();
      relay = startRelay();
    },
    close() {
      server.close();
      relay.kill();
    },
  };
}

/** A namespace that enforces the `restricted` level, and the `sandbox` section of a config that leads to it, by exec. */
export async function openNamespace() {
  const namespace = `test-${randomBytes(4).toString('hex')}`;
  const metadata = { name: namespace, labels: { 'pod-security.kubernetes.io/enforce': 'restricted' } };
  const create = (object, ...flags) =>
    runInCluster(['kubectl', 'create', '-n', namespace, '-f', '-', ...flags], JSON.stringify(object));
  const [api, config] = await Promise.all([
    forward({ host: NODE_IP, port: 6443 }),
    kubectl('config', 'view', '--flatten'),
    create({ apiVersion: 'v1', kind: 'Namespace', metadata }),
  ]);
  const folder = mkdtempSync(join(tmpdir(), 'sandterm-'));
  const kubeconfig = join(folder, 'kubeconfig');
  writeFileSync(kubeconfig, config.replace(`${NODE_IP}:6443`, `127.0.0.1:${api.port}`));
  await kubectl('wait', '-n', namespace, '--for=create', 'serviceaccount/default');
  return {
    name: namespace,
    api,
    create,
    kubectl: (...args: string[]) => kubectl('-n', namespace, ...args),
    settings: ({ kubernetes = {}, ...sandbox } = {}) => ({
      driver: 'kubernetes',
      image: BUSYBOX,
      supervisor: false,
      ...sandbox,
      kubernetes: { kubeconfig, namespace, requests: { cpus: 0.01, memory: '16m' }, ...kubernetes },
    }),
    async close() {
      api.close();
      rmSync(folder, { recursive: true });
      await kubectl('delete', 'namespace', namespace, '--wait=false');
    },
  };
}
