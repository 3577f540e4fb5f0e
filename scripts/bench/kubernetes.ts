// Measures the built server on the test cluster, with both images loaded: npx tsx scripts/bench/kubernetes.ts
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import pidusage from 'pidusage';
import WebSocket from 'ws';
import {
  inCluster,
  missingCluster,
  missingImage,
  recycleVolumes,
  runInCluster,
  SERVER_IMAGE,
} from '../../test/support/cluster.ts';

const SELF = fileURLToPath(import.meta.url);
const CLI = 'dist/server/cli/main.js';
const [SANDBOXES, TERMINALS_EACH] = [20, 10];
const [COLD_STARTS, KEYS, INTERRUPTS] = [5, 500, 10];
const FLOOD_MS = 1500;
/** Two rounds of the reaper. */
const IDLE_MS = 30_000;
const WAIT_MS = 120_000;

export type KubernetesFigures = Awaited<ReturnType<typeof measure>>;

const rounded = (value: number) => Math.round(value * 10) / 10;
function spread(samples: number[]) {
  const sorted = samples.toSorted((a, b) => a - b);
  const at = (share: number) => rounded(sorted[Math.ceil(share * sorted.length) - 1] ?? Number.NaN);
  return { median: at(0.5), p99: at(0.99) };
}

/** A sandterm.v1 client that acknowledges at once. The prompt is the last exit code, as in <0>. */
class Shell {
  readonly socket: WebSocket;
  private recent = '';

  constructor(port: string, token: string) {
    this.socket = new WebSocket(`ws://127.0.0.1:${port}/ws?token=${token}&cols=120&rows=40`, 'sandterm.v1');
    let bytes = 0;
    this.socket.on('message', (data: Buffer, isBinary) => {
      this.recent = this.recent.slice(-200) + data.toString('latin1');
      if (!isBinary) return;
      bytes += data.length;
      this.socket.send(JSON.stringify({ type: 'ack', bytes }));
    });
  }

  /** The milliseconds from typing `input` until `expected` shows. */
  async time(input: string, expected: string): Promise<number> {
    const [start, signal] = [performance.now(), AbortSignal.timeout(WAIT_MS)];
    this.recent = '';
    if (input) this.socket.send(Buffer.from(input));
    while (!this.recent.includes(expected)) {
      await once(this.socket, 'message', { signal }).catch(() => {
        throw new Error(`No ${expected} came after: ${this.recent.slice(-300)}`);
      });
    }
    return performance.now() - start;
  }
}

async function repeat(count: number, sample: () => Promise<number>): Promise<number[]> {
  const samples = [];
  while (samples.length < count) samples.push(await sample());
  return samples;
}

const megabytesOf = (pid: number | string) =>
  Math.round(Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) / 1024);

async function measure(namespace: string, folder: string, signal: AbortSignal) {
  const kubectl = (...args: string[]) => execFileSync('kubectl', ['-n', namespace, ...args], { stdio: 'pipe' });
  const config = join(folder, 'sandterm.yaml');
  const kubernetes = { namespace, requests: { cpus: 0.01, memory: '16m' } };
  const profiles = { shell: { command: ['bash', '--norc'], env: { PS1: '<$?>' } } };
  const sandbox = { driver: 'kubernetes', supervisorImage: SERVER_IMAGE, kubernetes };
  writeFileSync(config, JSON.stringify({ logLevel: 'warn', profiles, sandbox }));
  const cli = [CLI, '--data-dir', folder, '--config', config];
  const background = (file: string, ...args: string[]) =>
    spawn(file, args, { signal, stdio: ['ignore', 'pipe', 'inherit'] }).on('error', () => {});

  const server = background(process.execPath, ...cli, '--port', '0', '--no-open');
  const [link] = await once(createInterface(server.stdout), 'line', { signal: AbortSignal.timeout(WAIT_MS) });
  const { key = '', port = '' } = Object.fromEntries(new URLSearchParams(link.split('#')[1]));
  const pid = server.pid ?? 0;
  const open = async (token = key) => {
    const shell = new Shell(port, token);
    return Object.assign(shell, { openedInMs: await shell.time('', '<0>') });
  };
  const stopSandbox = async () => {
    const headers = { authorization: `Bearer ${key}` };
    await fetch(`http://127.0.0.1:${port}/api/sandbox/stop`, { method: 'POST', headers });
    kubectl('delete', 'pods', '--all');
  };
  const emptyMb = megabytesOf(pid);

  // When the Pod became ready, as a watch apart from the server's hears it.
  let readyAt = 0;
  const ready = 'jsonpath={.status.conditions[?(@.type=="Ready")].status}{"\\n"}';
  const watch = background('kubectl', '-n', namespace, 'get', 'pods', '--watch', '-o', ready);
  createInterface(watch.stdout).on('line', (status) => {
    readyAt = status === 'True' ? readyAt || performance.now() : 0;
  });
  const afterReady: number[] = [];
  const coldStart = await repeat(COLD_STARTS, async () => {
    const { openedInMs } = await open();
    afterReady.push(readyAt ? performance.now() - readyAt : Number.NaN);
    await stopSandbox();
    return openedInMs;
  });
  watch.kill();

  const shell = await open();
  const warmStart = await repeat(TERMINALS_EACH, async () => (await open()).openedInMs);
  await shell.time('cat\r', '\n');
  const echo = await repeat(KEYS, () => shell.time('x', 'x'));
  await shell.time('\x03', '<130>');
  const interrupt = (flood: string) =>
    repeat(INTERRUPTS, async () => {
      await shell.time(`${flood}\r`, '\n');
      await sleep(FLOOD_MS);
      return shell.time('\x03', '<130>');
    });
  const ctrlC = await interrupt('yes');
  const ctrlCInColour = await interrupt(`yes "$(printf '\\033[3%dmword ' 1 2 3 4 5 6 1 2 3 4 5 6)"`);
  // Lines that scroll away are skipped. This has to be parsed, so the emulator sets the pace.
  // An earlier prompt would stay on the screen and pass for the new one, hence `clear`.
  const ctrlCInRedraws = await interrupt(
    `clear; yes "$(printf '\\033[%dHa line of a screen that is drawn again' 1 2 3 4)"`,
  );
  await stopSandbox();

  const shells: Shell[] = [];
  for (let user = 0; user < SANDBOXES; user++) {
    const token = `${execFileSync(process.execPath, [...cli, 'user', 'add', `user${user}`], { stdio: 'pipe' })}`.trim();
    shells.push(...(await Promise.all(Array.from({ length: TERMINALS_EACH }, () => open(token)))));
  }
  await pidusage(pid);
  await sleep(IDLE_MS);
  const idleCpuPercent = rounded((await pidusage(pid)).cpu);
  const idleMb = megabytesOf(pid);
  for (const each of shells) await each.time(`seq -f '%0100g' 2500; (exit 7)\r`, '<7>');
  await sleep(FLOOD_MS);
  const fullMb = megabytesOf(pid);
  for (const { socket } of shells) socket.terminate();

  return {
    coldStartMs: spread(coldStart),
    coldStartAfterReadyMs: spread(afterReady),
    warmStartMs: spread(warmStart),
    echoMs: spread(echo),
    ctrlCMs: spread(ctrlC),
    ctrlCInColourMs: spread(ctrlCInColour),
    ctrlCInRedrawsMs: spread(ctrlCInRedraws),
    /** `idle` and `fullScrollback` are with 20 sandboxes and 200 terminals, as is `idleCpuPercent`. */
    serverMb: { empty: emptyMb, idle: idleMb, fullScrollback: fullMb },
    idleCpuPercent,
  };
}

/** Server and clients run in the cluster's network, so that no relay stands between them and the API server. */
export async function benchKubernetes(): Promise<KubernetesFigures> {
  const missing = missingCluster || missingImage('sandterm-sandbox') || missingImage(SERVER_IMAGE);
  if (missing) throw new Error(missing);
  await recycleVolumes();
  const namespace = `bench-${Date.now()}`;
  await runInCluster(['kubectl', 'create', 'namespace', namespace]);
  try {
    const command = inCluster(process.execPath, '--import', 'tsx', SELF, namespace);
    return JSON.parse(`${execFileSync(...command, { stdio: ['ignore', 'pipe', 'inherit'] })}`);
  } finally {
    await runInCluster(['kubectl', 'delete', 'namespace', namespace]);
  }
}

async function measureHere(namespace: string): Promise<KubernetesFigures> {
  const folder = mkdtempSync(join(tmpdir(), 'sandterm-'));
  const children = new AbortController();
  process.on('exit', () => rmSync(folder, { recursive: true, force: true }));
  return measure(namespace, folder, children.signal).finally(() => children.abort());
}

if (process.argv[1] === SELF) {
  const namespace = process.argv[2];
  console.log(JSON.stringify(await (namespace ? measureHere(namespace) : benchKubernetes()), null, 2));
}
