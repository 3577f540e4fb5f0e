// Tunnels and previews, beside the same app on a published port. Alone: npx tsx scripts/bench/ports.ts
// A sandbox publishes no port, so `published` is a twin container's. `direct` is the sandbox's own bridge address.
import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { Agent, type IncomingMessage, type RequestOptions, request } from 'node:http';
import { connect } from 'node:net';
import { createInterface } from 'node:readline';
import { finished } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { docker, SANDBOX_IMAGE } from '../../test/support/needs.ts';
import { CLI, TestServer } from '../../test/support/server.ts';
import { Client, PS1 } from './terminals/client.ts';
import { typeLine } from './terminals/latency.ts';
import { SIZE } from './terminals/protocols.ts';
import { quantile } from './terminals/report.ts';

const [HTTP_PORT, BULK_PORT] = [8000, 9000];
const BULK_MIB = 256;
const ROUNDS = 3;
const SMALL_REQUESTS = 1000;
const ECHO_LINES = 5;

/** On the bulk port, a client asks for a number of MiB, or sends its own. */
const APP = `
const block = Buffer.alloc(2 ** 20);
require('http').createServer((_, response) => response.end('ok')).listen(${HTTP_PORT});
require('net').createServer({ allowHalfOpen: true }, (socket) => socket.on('error', () => {}).once('data', (first) => {
  let left = first[0] ? Number(first) : 0;
  const more = () => (left-- > 0 ? socket.write(block, (error) => error || more()) : socket.end());
  left ? more() : socket.on('end', more);
})).listen(${BULK_PORT}, () => console.log('listening'));`;

interface Address {
  host: string;
  port: number;
}

async function mibPerSecond(address: Address, direction: 'down' | 'up'): Promise<number> {
  const startedAt = performance.now();
  const socket = connect({ ...address, allowHalfOpen: true });
  const block = Buffer.alloc(2 ** 20);
  if (direction === 'down') socket.write(`${BULK_MIB}`);
  else for (let sent = 0; sent < BULK_MIB; sent++) if (!socket.write(block)) await once(socket, 'drain');
  await finished(socket.end().resume());
  if (socket.bytesRead !== (direction === 'down' ? BULK_MIB * 2 ** 20 : 0)) throw new Error('The transfer was cut.');
  return BULK_MIB / ((performance.now() - startedAt) / 1000);
}

async function get(options: RequestOptions): Promise<IncomingMessage> {
  const [response] = await once(request(options).end(), 'response');
  await finished(response.resume());
  return response;
}

async function requestMs(options: RequestOptions): Promise<number> {
  const startedAt = performance.now();
  const { statusCode } = await get(options);
  if (statusCode !== 200) throw new Error(`A small request was answered with ${statusCode}.`);
  return performance.now() - startedAt;
}

/** The routes take turns, so that a busy moment falls on all alike. */
async function medians<Name extends string, Route>(
  routes: Record<Name, Route>,
  rounds: number,
  measure: (route: Route) => Promise<number>,
): Promise<Record<Name, number>> {
  const samples = Object.entries<Route>(routes).map(([name, route]) => ({ name, route, values: [] as number[] }));
  for (let round = 0; round < rounds; round++) {
    for (const { route, values } of samples) values.push(await measure(route));
  }
  return Object.fromEntries(samples.map(({ name, values }) => [name, quantile(values, 0.5)])) as Record<Name, number>;
}

async function openPreview(server: TestServer): Promise<RequestOptions> {
  const { host, pathname, search } = new URL(
    (await server.api('POST /api/previews', { body: { port: HTTP_PORT } })).body.url,
  );
  const address = { host: '127.0.0.1', port: server.port };
  const { headers } = await get({ ...address, path: pathname + search, headers: { host } });
  return { ...address, headers: { host, cookie: headers['set-cookie']?.map((each) => each.split(';')[0]).join('; ') } };
}

async function echoMs(client: Client) {
  const times: number[] = [];
  for (let line = 0; line < ECHO_LINES; line++) times.push(...(await typeLine(client)));
  return { median: quantile(times, 0.5), p99: quantile(times, 0.99) };
}

export async function benchPorts() {
  const profiles = { shell: { command: ['bash', '--norc'], env: { PS1 } } };
  const server = new TestServer({ sandbox: { driver: 'docker' }, profiles });
  const twin = `sandterm-bench-twin-${process.pid}`;
  const agent = new Agent({ keepAlive: true });
  const children: ChildProcess[] = [];
  async function firstLineOf(file: string, ...args: string[]): Promise<string> {
    const child = spawn(file, args, { cwd: server.root, env: server.env, stdio: ['ignore', 'pipe', 'inherit'] });
    children.push(child);
    const [line] = await Promise.race([once(createInterface(child.stdout), 'line'), once(child, 'close')]);
    if (typeof line !== 'string') throw new Error(`${file} ${args[0]} did not start.`);
    return line;
  }
  const addressIn = (line: string): Address => ({ host: '127.0.0.1', port: Number(/:(\d+)/.exec(line)?.[1]) });

  try {
    await server.start();
    const query = `token=${server.key}&cols=${SIZE.cols}&rows=${SIZE.rows}`;
    const client = new Client('socket', `ws://127.0.0.1:${server.port}/ws?${query}`);
    await client.ready;
    await firstLineOf('docker', 'exec', server.containerOf(), 'node', '-e', APP);
    const publish = [HTTP_PORT, BULK_PORT].map((port) => `--publish=127.0.0.1::${port}`);
    await firstLineOf('docker', 'run', '--init', `--name=${twin}`, ...publish, SANDBOX_IMAGE, 'node', '-e', APP);
    const host = docker(
      'inspect',
      '-f',
      '{{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}}',
      server.containerOf(),
    );
    const routesTo = async (port: number) => ({
      published: addressIn(docker('port', twin, `${port}`)),
      direct: { host, port },
      tunnel: addressIn(await firstLineOf(process.execPath, CLI, '--data-dir', server.dataDir, 'forward', `0:${port}`)),
    });

    const bulk = await routesTo(BULK_PORT);
    const down = await medians(bulk, ROUNDS, (address) => mibPerSecond(address, 'down'));
    const up = await medians(bulk, ROUNDS, (address) => mibPerSecond(address, 'up'));
    const web = { ...(await routesTo(HTTP_PORT)), preview: await openPreview(server) };
    const small = await medians(web, SMALL_REQUESTS, (options: RequestOptions) => requestMs({ ...options, agent }));

    const quiet = await echoMs(client);
    // From a process of its own, so that reading the flood does not delay the typist.
    const reader = `require('net').connect(${bulk.tunnel.port}, '127.0.0.1').once('data', () => console.log('on')).write('1000000')`;
    await firstLineOf(process.execPath, '-e', reader);
    await sleep(500);
    const inBulk = await echoMs(client);
    client.close();

    return {
      mibPerSecond: { down, up },
      smallRequestMs: small,
      echoMs: { quiet, inBulk },
      targets: {
        'tunnel / published, at least 0.5': Math.min(down.tunnel / down.published, up.tunnel / up.published),
        'preview - published, at most 2 ms': small.preview - small.published,
        'echo p99 in a bulk transfer, under 20 ms': inBulk.p99,
      },
    };
  } finally {
    agent.destroy();
    for (const child of children.reverse()) child.kill();
    await server.dispose();
    docker('rm', '-f', twin);
  }
}

if (process.argv[1] === import.meta.filename) console.log(JSON.stringify(await benchPorts(), null, 2));
