// What every accepted socket goes through: a heartbeat, a place in its user's allowance, and closing on revocation.
import type { FastifyRequest } from 'fastify';
import type { WebSocket } from 'ws';
import type { Principal } from '../auth/credentials.ts';
import { CLOSE_TRY_AGAIN, CLOSE_UNAUTHORIZED } from '../protocol/constants.ts';
import type { Peer } from '../protocol/socket.ts';
import type { Services } from '../services.ts';
import { createPeer } from './peer.ts';

export const peerOf = ({ config }: Services, socket: WebSocket, request: FastifyRequest): Peer =>
  createPeer(socket, config.heartbeat, request.log);

/** False if the socket was closed, for being one too many. */
export function admit({ connections }: Services, peer: Peer, principal: Principal): boolean {
  try {
    peer.onClose(
      connections.add(principal, () => peer.close(CLOSE_UNAUTHORIZED, 'The credential was revoked or has expired.')),
    );
    return true;
  } catch (error) {
    peer.close(CLOSE_TRY_AGAIN, peer.report(error).message);
    return false;
  }
}
