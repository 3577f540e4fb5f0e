// 1 GiB into a real container and out again, with the server's peak memory. Alone: npx tsx scripts/bench/files.ts
import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { type IncomingMessage, request } from 'node:http';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { TestServer } from '../../test/support/server.ts';

const MIB = 2 ** 20;
const FILE_MIB = 1024;
/** The same at a quarter of the size: flat memory means that the peaks are alike. */
const SMALL_FILE_MIB = 256;

/** From Linux's own records, so that no peak falls between two samples. */
function memoryMiB({ child }: TestServer, field: 'VmRSS' | 'VmHWM'): number {
  return Number(new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${child.pid}/status`, 'utf8'))?.[1]) / 1024;
}

async function measure(server: TestServer, mib: number, transfer: () => Promise<void>) {
  // Resets the peak.
  writeFileSync(`/proc/${server.child.pid}/clear_refs`, '5');
  const startedAt = performance.now();
  await transfer();
  const seconds = (performance.now() - startedAt) / 1000;
  return { seconds, mibPerSecond: mib / seconds, peakRssMiB: memoryMiB(server, 'VmHWM') };
}

async function roundTrip(server: TestServer, mib: number) {
  const block = randomBytes(MIB);
  const blocks: Buffer[] = Array(mib).fill(block);
  const received = createHash('sha1');

  async function send(method: string, body: Buffer[] = []): Promise<IncomingMessage> {
    const headers = { authorization: `Bearer ${server.key}`, 'content-length': body.length * MIB };
    const sending = request(`${server.url}/api/files/content?path=bench-${mib}`, { method, headers });
    const [response] = await once(Readable.from(body).pipe(sending), 'response');
    if (response.statusCode >= 300) throw new Error(`${method} failed: ${await text(response)}`);
    return response;
  }

  const up = await measure(server, mib, async () => void (await send('PUT', blocks)).resume());
  const down = await measure(server, mib, async () => {
    for await (const chunk of await send('GET')) received.update(chunk);
  });
  const sent = blocks.reduce((hash, each) => hash.update(each), createHash('sha1'));
  if (received.digest('hex') !== sent.digest('hex')) throw new Error('The download differs from the upload.');
  return { mib, up, down };
}

export async function benchFiles() {
  const server = new TestServer({ sandbox: { driver: 'docker' } });
  try {
    await server.start();
    // Starts the container, so that no transfer pays for that.
    await server.api('GET /api/files');
    const idleRssMiB = memoryMiB(server, 'VmRSS');
    return { idleRssMiB, small: await roundTrip(server, SMALL_FILE_MIB), large: await roundTrip(server, FILE_MIB) };
  } finally {
    await server.dispose();
  }
}

if (process.argv[1] === import.meta.filename) console.log(JSON.stringify(await benchFiles(), null, 2));
