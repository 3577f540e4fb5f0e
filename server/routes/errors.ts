// Every failure of a route becomes {code, message}, and is logged once, here.
import type { FastifyError, FastifyReply, FastifyRequest } from 'fastify';
import { SandtermError, userError } from '../protocol/errors.ts';

export function sendError(error: FastifyError, request: FastifyRequest, reply: FastifyReply): FastifyReply {
  const { statusCode = 500 } = error;
  reply.header('cache-control', 'no-store');
  if (statusCode < 500) {
    // Fastify's message for a bad address quotes it, token and all.
    const message = error.code === 'FST_ERR_BAD_URL' ? 'The address is not a valid URL.' : error.message.slice(0, 500);
    return reply.code(statusCode).send({ code: statusCode === 413 ? 'TOO_LARGE' : 'INVALID_REQUEST', message });
  }
  const told = userError(error);
  if (told.httpStatus >= 500)
    request.log[error instanceof SandtermError ? 'warn' : 'error']({ err: error, req: request }, 'a request failed');
  return reply.code(told.httpStatus).send({ code: told.code, message: told.message });
}

export function notFound(): never {
  throw new SandtermError('NOT_FOUND', 'There is nothing at this path.');
}
