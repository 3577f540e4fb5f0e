// How a command reaches the server that runs on its data folder, as the owner.
import { readFileSync } from 'node:fs';
import type { ConfigSources } from '../config/load.ts';
import { openDataFolder } from '../data-folder.ts';
import { isServerRunning } from '../store/locks.ts';

export async function lookUpOwnServer(sources: ConfigSources) {
  const { config, store, saved, pairingKey } = await openDataFolder(sources);
  try {
    return {
      config,
      isRunning: isServerRunning(config.dataDir),
      server: saved.get('server'),
      key: await pairingKey.read(),
    };
  } finally {
    await store.close();
  }
}

/** TLS options. The certificate names the public host and not this address, so that very certificate is what is trusted. */
export const trustOnly = (cert?: string) =>
  cert ? { ca: readFileSync(cert), allowPartialTrustChain: true, checkServerIdentity: () => undefined } : {};
