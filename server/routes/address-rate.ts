// Rates for callers who have no credential yet, and so are known only by their address.
import type { FastifyReply, FastifyRequest } from 'fastify';
import ipaddr from 'ipaddr.js';
import { SandtermError } from '../protocol/errors.ts';
import { MinuteRate } from '../rates.ts';

/** One IPv6 customer has a whole /64. */
export function addressKey({ ip = '' }: Pick<FastifyRequest, 'ip'>): string {
  if (!ipaddr.IPv6.isValid(ip)) return ip;
  const address = ipaddr.process(ip);
  return address instanceof ipaddr.IPv6 ? address.parts.slice(0, 4).join(':') : address.toString();
}

/** An `onRequest` hook. Each route that uses it has a count of its own. `what` is a plural, such as "logins". */
export function limitByAddress(perMinute: number, what: string) {
  const rate = new MinuteRate();
  return async (request: FastifyRequest, reply: FastifyReply): Promise<void> => {
    const key = `${request.routeOptions.url} ${addressKey(request)}`;
    const { isOver, remaining, waitSeconds } = await rate.count(key, perMinute);
    reply.headers({
      'x-ratelimit-limit': perMinute,
      'x-ratelimit-remaining': remaining,
      'x-ratelimit-reset': waitSeconds,
    });
    if (!isOver) return;
    reply.header('retry-after', waitSeconds);
    throw new SandtermError('LIMIT_REACHED', `Too many ${what} from this address. Wait a minute.`);
  };
}
