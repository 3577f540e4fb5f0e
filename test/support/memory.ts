// Leaves a running server's owner with no room in its memory budget.
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import WebSocket from 'ws';
import { parse, stringify } from 'yaml';
import type { TestServer } from './server.ts';

/** Two frames that never end hold 52 MiB, and a reload then sets the budget to 64. Returns the way to give them back. */
export async function useUpMemory(server: TestServer): Promise<() => void> {
  const sockets = [1, 2].map(() => new WebSocket(`ws://127.0.0.1:${server.port}/chat?token=${server.key}`));
  const giveBack = () => void sockets.map((socket) => socket.terminate());
  onTestFinished(giveBack);
  await Promise.all(
    sockets.map(async (socket) => {
      await once(socket, 'open');
      socket.send(Buffer.alloc(26 * 2 ** 20), { fin: false });
      socket.ping();
      await once(socket, 'pong');
    }),
  );
  const file = join(server.root, 'sandterm.yaml');
  writeFileSync(file, stringify({ ...parse(readFileSync(file, 'utf8')), limits: { memory: '64m' } }));
  expect(await server.cli('reload')).toMatchObject({ code: 0 });
  return giveBack;
}
