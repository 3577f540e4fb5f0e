// What every accepted socket goes through: a heartbeat, a place in its user's allowance and memory, and closing on revocation.
import type { FastifyRequest } from 'fastify';
import type { WebSocket } from 'ws';
import { accountOf, credentialEnded, type Principal } from '../auth/credentials.ts';
import { CLOSE_TRY_AGAIN, CLOSE_UNAUTHORIZED } from '../protocol/constants.ts';
import type { Services } from '../services.ts';
import { createPeer, type SocketPeer } from './peer.ts';

export const peerOf = ({ config }: Services, socket: WebSocket, request: FastifyRequest): SocketPeer =>
  createPeer(socket, request.socket, config.heartbeat, request.log);

/** False if the socket was closed, for being one too many. */
export function admit({ connections, memory }: Services, peer: SocketPeer, principal: Principal): boolean {
  peer.chargeTo(memory.of(accountOf(principal)));
  try {
    peer.onClose(connections.add(principal, () => peer.close(CLOSE_UNAUTHORIZED, credentialEnded().message)));
    return true;
  } catch (error) {
    peer.close(CLOSE_TRY_AGAIN, peer.report(error).message);
    return false;
  }
}
