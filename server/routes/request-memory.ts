// Counts the large bodies and replies of HTTP requests, which are held whole. Transfers are streams, and need none of this.
import type { FastifyReply } from 'fastify';
import { accountOf } from '../auth/credentials.ts';
import type { MemoryBudget } from '../memory/budget.ts';
import type { App } from './types.ts';

/** The limit of an ordinary JSON body. A reply of this size fits the kernel's buffer. */
const SMALL_BYTES = 64 * 1024;

/** Until the reply has left, or the caller has. */
function holdFor({ request, raw: response }: FastifyReply, memory: MemoryBudget, bytes: number): void {
  const { socket } = request.raw;
  if (socket.destroyed) return;
  const holding = memory.hold(accountOf(request.principal), () => socket.destroy());
  const release = () => {
    holding.set(0);
    socket.off('close', release);
  };
  holding.set(bytes);
  response.once('close', release);
  // A response that waits behind another on its connection is not told of the close.
  socket.once('close', release);
}

/** Call it after the gate is installed. */
export function countRequestMemory(app: App, memory: MemoryBudget): void {
  app.addHook('preParsing', async ({ principal, routeOptions: { bodyLimit }, headers }, reply) => {
    if (!principal || bodyLimit <= SMALL_BYTES) return;
    const bytes = Math.min(Number(headers['content-length'] ?? bodyLimit), bodyLimit);
    if (bytes <= SMALL_BYTES) return;
    memory.check(accountOf(principal), bytes);
    holdFor(reply, memory, bytes);
  });
  app.addHook('onSend', async ({ principal, method }, reply, payload) => {
    if (!principal || typeof payload !== 'string' || payload.length <= SMALL_BYTES) return;
    // Any other request has had its effect by now.
    if (method === 'GET') memory.check(accountOf(principal), payload.length);
    holdFor(reply, memory, payload.length);
  });
}
