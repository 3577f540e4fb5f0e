// The allow-list's proxy beside `network: internet`, from a real container to one listener on the engine's bridge.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { hostAddress } from '../../test/support/claude.ts';
import { TestServer } from '../../test/support/server.ts';

const BLOCK = Buffer.alloc(2 ** 20);
/** Flat memory means that the peaks of the two are alike. */
const DOWNLOADS_MIB = [256, 1024];
const CONNECTIONS = 300;

async function measure(network: 'internet' | 'allowlist', url: string) {
  const server = new TestServer({ sandbox: { driver: 'docker', network, egress: { allow: [url] } } });
  // A tunnel, as HTTPS takes.
  const proxy = network === 'allowlist' ? ['-p', '-x', '127.0.0.1:7779'] : [];
  async function curl(path: string): Promise<number[]> {
    const options = ['-sf', ...proxy, '-o', '/dev/null', '-w', '%{time_total}\n', url + path];
    const child = spawn('docker', ['exec', server.containerOf(), 'curl', ...options]);
    const [said, [code]] = await Promise.all([text(child.stdout), once(child, 'close')]);
    if (code !== 0) throw new Error(`curl ended with ${code}.`);
    return said.trim().split('\n').map(Number);
  }
  try {
    await server.start();
    // Starts the container.
    await server.api('GET /api/files');
    const proc = `/proc/${server.child.pid}`;
    const downloads = [];
    for (const mib of DOWNLOADS_MIB) {
      writeFileSync(`${proc}/clear_refs`, '5');
      const [seconds = 0] = await curl(`/${mib}`);
      const peakRssMiB = Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`${proc}/status`, 'utf8'))?.[1]) / 1024;
      downloads.push({ mib, mibPerSecond: mib / seconds, peakRssMiB });
    }
    const times = (await curl(`/0?[1-${CONNECTIONS}]`)).sort((a, b) => a - b);
    return { downloads, medianConnectionMs: (times[CONNECTIONS / 2] ?? 0) * 1000 };
  } finally {
    await server.dispose();
  }
}

export async function benchEgress() {
  const host = hostAddress();
  const listener = createServer(({ url = '' }, reply) => {
    const mib = Number.parseInt(url.slice(1), 10);
    reply.writeHead(200, { connection: 'close', 'content-length': mib * BLOCK.length });
    Readable.from(Array(mib).fill(BLOCK)).pipe(reply);
  });
  await once(listener.listen(0, host), 'listening');
  const url = `http://${host}:${(listener.address() as AddressInfo).port}`;
  try {
    const [internet, allowlist] = [await measure('internet', url), await measure('allowlist', url)];
    const speedOf = ({ downloads }: typeof internet) => downloads.at(-1)?.mibPerSecond ?? 0;
    const addedMsPerConnection = allowlist.medianConnectionMs - internet.medianConnectionMs;
    return { internet, allowlist, speedRatio: speedOf(allowlist) / speedOf(internet), addedMsPerConnection };
  } finally {
    listener.close();
  }
}
