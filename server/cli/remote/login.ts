// Getting a token through the browser, and giving it up.
import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import type { CredentialInfo, Me } from '../../protocol/api.ts';
import type { SandtermError } from '../../protocol/errors.ts';
import type { Login, LoginResult } from '../../protocol/remote.ts';
import { openInBrowser } from '../shared.ts';
import { forgetLogin, readLogin, type SavedLogin, saveLogin } from './saved-login.ts';
import { printable, RemoteServer, serverUrl } from './server.ts';

const POLL_MS = 1000;

export async function login(address: string, { open }: { open: boolean }): Promise<void> {
  const url = serverUrl(address);
  const before = readLogin();
  const server = new RemoteServer(url);
  if (server.isExposed) {
    console.error('Warning: this address has no TLS, so the token and all that you type can be read on the way.');
  }
  const { code, secret } = await server.request<Login>('POST', 'api/logins', { label: `sandterm on ${hostname()}` });
  console.error(`Open ${url}/#login and enter the code ${printable(code)}`);
  if (open) await openInBrowser(`${url}/#login`);

  let token: string | undefined;
  while (!token) {
    await sleep(POLL_MS);
    ({ token } = await server.request<LoginResult>('POST', 'api/logins/token', { secret }));
  }
  saveLogin({ url, token });
  const { name } = await new RemoteServer(url, token).request<Me>('GET', 'api/me');
  console.error(`Signed in to ${url} as ${printable(name)}.`);
  if (before) await revoke(before);
}

export async function logout(): Promise<void> {
  const saved = readLogin();
  if (!saved) return console.error('No login is saved.');
  forgetLogin();
  if (await revoke(saved)) console.error(`Signed out of ${saved.url}.`);
  else process.exitCode = 1;
}

/** False if the token may still be good. */
async function revoke({ url, token }: SavedLogin): Promise<boolean> {
  const server = new RemoteServer(url, token);
  try {
    const { credentials } = await server.request<{ credentials: CredentialInfo[] }>('GET', 'api/credentials');
    await server.request('DELETE', `api/credentials/${credentials.find(({ current }) => current)?.id}`);
  } catch (error) {
    const { code, message } = error as SandtermError;
    if (code === 'UNAUTHORIZED') return true;
    console.error(`${message}\nIts token is deleted here, but not revoked. Revoke it in that server's page.`);
    return false;
  }
  return true;
}
