// The certificate for built-in HTTPS. A renewed one is taken up without a restart.
import { readFileSync, unwatchFile, watchFile } from 'node:fs';
import { createSecureContext, type Server } from 'node:tls';
import type { Logger } from 'pino';
import type { TlsSettings } from './config/auth.ts';
import { SandtermError } from './protocol/errors.ts';

const CHECK_EVERY_MS = 2000;

export function readCertificate(files: TlsSettings): { cert: Buffer; key: Buffer } {
  try {
    const pair = { cert: readFileSync(files.cert), key: readFileSync(files.key) };
    createSecureContext(pair);
    return pair;
  } catch (cause) {
    const fix = 'tls.cert and tls.key must be PEM files that belong together';
    throw new SandtermError('INVALID_CONFIG', `${fix}: ${(cause as Error).message}`, { cause });
  }
}

export function followRenewals(server: Server, files: TlsSettings, log: Logger): void {
  const reload = () => {
    try {
      server.setSecureContext(readCertificate(files));
      log.info('loaded the renewed certificate');
    } catch (err) {
      log.warn({ err }, 'kept the old certificate');
    }
  };
  for (const file of [files.cert, files.key]) {
    watchFile(file, { persistent: false, interval: CHECK_EVERY_MS }, reload);
    server.on('close', () => unwatchFile(file, reload));
  }
}
