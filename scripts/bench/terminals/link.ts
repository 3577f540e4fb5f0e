// A slow link: a TCP relay that carries the server's bytes at a fixed rate, and the client's at once.
import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { pipeline } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';

/** Two milliseconds at 2 MB/s, which is about as fine as a timer gets. */
const PIECE_BYTES = 4096;
/** Time that a late timer lost is made up, but an idle link saves up no more than this. */
const SLACK_MS = 2;

async function* pace(source: AsyncIterable<Buffer>, bytesPerMs: number) {
  let freeAt = 0;
  for await (const chunk of source) {
    freeAt = Math.max(freeAt, performance.now() - SLACK_MS);
    for (let offset = 0; offset < chunk.length; offset += PIECE_BYTES) {
      const piece = chunk.subarray(offset, offset + PIECE_BYTES);
      freeAt += piece.length / bytesPerMs;
      if (freeAt > performance.now()) await sleep(freeAt - performance.now());
      yield piece;
    }
  }
}

/** Carries one connection to `port`. Returns the way to dial it. */
export async function slowLink(port: number, bytesPerSecond: number): Promise<() => Socket> {
  const relay = createServer({ noDelay: true }, (client) => {
    relay.close();
    const server = connect({ port, host: '127.0.0.1', noDelay: true });
    client.on('close', () => server.destroy()).pipe(server);
    pipeline(server, (source) => pace(source, bytesPerSecond / 1000), client).catch(() => {});
  });
  await once(relay.listen(0, '127.0.0.1'), 'listening');
  return () => connect((relay.address() as AddressInfo).port, '127.0.0.1');
}
