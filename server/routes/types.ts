// What every route file shares: the typed server, and the access that each route must declare.
import type {
  FastifyBaseLogger,
  FastifyInstance,
  RawReplyDefaultExpression,
  RawRequestDefaultExpression,
  RawServerDefault,
} from 'fastify';
import type { ZodTypeProvider } from 'fastify-type-provider-zod';
import type { Principal } from '../auth/credentials.ts';

export type App = FastifyInstance<
  RawServerDefault,
  RawRequestDefaultExpression,
  RawReplyDefaultExpression,
  FastifyBaseLogger,
  ZodTypeProvider
>;

/** The least that a caller must be. `probe` is open under any Host too, since orchestrators call by address. */
export type Access = 'probe' | 'open' | Principal['role'];

declare module 'fastify' {
  interface FastifyContextConfig {
    /** A route without it is refused to everyone. */
    access?: Access;
    /** Whether it takes WebSocket upgrades. An open one must ask for a credential itself, and needs an Origin. */
    socket?: boolean;
  }
  interface FastifyRequest {
    /** Set by the gate on every route that is not open. */
    principal: Principal;
  }
}

export const allow = (access: Access) => ({ access });
