// Who is using the page: from the link's fragment, a pasted token, or the cookie.
import { signal } from '@preact/signals';
import { Api } from '../../client/api.ts';
import type { Me, SandtermError } from '../../client/protocol.ts';

type Session =
  | { name: 'loading' }
  | { name: 'unreachable'; message: string }
  | { name: 'signedOut'; message?: string }
  | { name: 'signedIn'; api: Api; me: Me };

const RETRY_MS = 3000;
const SIGN_IN_ERRORS = new Map([
  ['NOT_ALLOWED', 'Your account is not allowed on this server. Ask whoever runs it.'],
  ['REMOVED', 'Your account was removed from this server.'],
  ['FAILED', 'Signing in failed. Try again; the log of the server has the cause.'],
]);
const SHARE_ENDED = 'This share link has expired or was revoked. Ask for a new one.';

const url = new URL('.', location.href).href;
/** Has the cookie, if there is one, and no token. */
export const cookieApi = new Api({ url });
export const session = signal<Session>({ name: 'loading' });

/** A guest's token stays with this entry of the history: it survives a reload, and is in no address or store. */
const shareToken = (): string | undefined => history.state?.share;

export function startSession(): void {
  const fragment = new URLSearchParams(location.hash.slice(1));
  const share = fragment.get('share') ?? (fragment.has('key') ? undefined : shareToken());
  history.replaceState({ share }, '', location.pathname + location.search);
  // Pasting a link into a tab that shows the page changes only the fragment.
  addEventListener('hashchange', () => location.reload());

  const message = SIGN_IN_ERRORS.get(fragment.get('error') ?? '');
  if (message) session.value = { name: 'signedOut', message };
  else void resume(fragment.get('key'));
}

async function resume(key: string | null): Promise<void> {
  const token = shareToken();
  try {
    await (key ? signIn(key) : enter(token ? new Api({ url, token }) : cookieApi));
  } catch (error) {
    const { code, message } = error as SandtermError<string>;
    if (code === 'UNAUTHORIZED' && !key) noteSignedOut();
    else if (['UNAUTHORIZED', 'FORBIDDEN', 'LIMIT_REACHED'].includes(code)) noteSignedOut(message);
    else {
      session.value = { name: 'unreachable', message };
      setTimeout(() => resume(key), RETRY_MS);
    }
  }
}

async function enter(api: Api): Promise<void> {
  session.value = { name: 'signedIn', api, me: await api.request<Me>('GET', 'api/me') };
}

/** Takes a key, a token, or a whole link with one. It is traded for a cookie, and not kept. */
export async function signIn(pasted: string): Promise<void> {
  const token = /#key=([^&\s]+)/.exec(pasted)?.[1] ?? pasted.trim();
  // Encoded, since a header cannot carry every character that can be pasted.
  await new Api({ url, token: encodeURI(token) }).request('POST', 'api/session');
  await enter(cookieApi);
}

export async function signOut(): Promise<void> {
  if (!shareToken()) await cookieApi.request('DELETE', 'api/session');
  history.replaceState(null, '');
  session.value = { name: 'signedOut' };
}

export function noteSignedOut(message?: string): void {
  if (session.value.name === 'signedOut') return;
  session.value = { name: 'signedOut', message: shareToken() ? SHARE_ENDED : message };
  history.replaceState(null, '');
}
