// The server's log: JSON lines on standard error, with no credential in them.
import { type DestinationStream, type Logger, pino } from 'pino';

const MAX_FIELD_CHARS = 200;

/** For anything that a client chose. */
export const capped = (text?: string): string | undefined => text?.slice(0, MAX_FIELD_CHARS);
/** The query may hold a token. */
const pathOf = (url: string): string | undefined => capped(url.split(/[?#;&]/)[0]);

export function createLogger(level: string, destination: DestinationStream = process.stderr): Logger {
  return pino(
    {
      level,
      base: undefined,
      serializers: {
        req: ({ method, url, ip }) => ({ method, path: pathOf(url), ip }),
        // Libraries hang whole requests, with their headers, on errors.
        err: (error) => {
          const { type, message, stack, code } = pino.stdSerializers.err(error) ?? {};
          return { type, code, message, stack: error?.name === 'SandtermError' ? undefined : stack };
        },
      },
      redact: ['token', 'key', 'secret', 'ticket', '*.token', '*.key', '*.secret', '*.authorization', '*.cookie'],
    },
    destination,
  );
}
