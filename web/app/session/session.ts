// Who is using the page: from the link's fragment, a pasted token, or the cookie.
import { signal } from '@preact/signals';
import { Api } from '../../client/api.ts';
import type { Me, SandtermError } from '../../client/protocol.ts';
import { pushChoice } from '../push/choice.ts';
import { handStorageTo } from './storage.ts';

export interface SignedIn {
  name: 'signedIn';
  api: Api;
  me: Me;
  /** Aborted when this user's time on the page ends. */
  signal: AbortSignal;
  /** The user signed in from another window, and this one followed. */
  isFromElsewhere: boolean;
}

type Session =
  { name: 'loading' } | { name: 'unreachable'; message: string } | { name: 'signedOut'; message?: string } | SignedIn;

const RETRY_MS = 3000;
const SIGN_IN_ERRORS = new Map([
  ['NOT_ALLOWED', 'Your account is not allowed on this server. Ask whoever runs it, or sign in with another account.'],
  [
    'REMOVED',
    'Your account was removed from this server. Ask an admin to restore it, or sign in with another account.',
  ],
  ['FAILED', 'Signing in failed. Try again; the log of the server has the cause.'],
]);
const SIGNED_OUT = 'You were signed out: this sign-in has expired or was revoked.';
const SHARE_ENDED = 'This share link has expired or was revoked. Ask for a new one.';

const url = new URL('.', location.href).href;
/** Has the cookie, if there is one, and no token. */
export const cookieApi = new Api({ url });
export const session = signal<Session>({ name: 'loading' });
/** Of the user who is signed in. */
let lifetime = new AbortController();
/** The windows of one browser share its cookie, so each tells the others when it may have changed hands. */
const otherWindows = new BroadcastChannel(`sandterm:${url}`);

function change(next: Session): void {
  lifetime.abort();
  session.value = next;
}

/** A guest's token stays with this entry of the history: it survives a reload, and is in no address or store. */
const shareToken = (): string | undefined => history.state?.share;

export function startSession(): void {
  const fragment = new URLSearchParams(location.hash.slice(1));
  const share = fragment.get('share') ?? (fragment.has('key') ? undefined : shareToken());
  history.replaceState({ share }, '', location.pathname + location.search);
  // Pasting a link into a tab that shows the page changes only the fragment.
  addEventListener('hashchange', () => location.reload());
  otherWindows.onmessage = ({ data }) => followCookie(data);

  const message = SIGN_IN_ERRORS.get(fragment.get('error') ?? '');
  if (message) session.value = { name: 'signedOut', message };
  else void resume(fragment.get('key'));
}

async function resume(key: string | null): Promise<void> {
  try {
    await (key ? signIn(key) : enter());
    // The way back from an identity provider brings a new cookie.
    if (!key) otherWindows.postMessage('signedIn');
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

/** Shows the page of whoever holds the share link or the cookie, unless it is on show. */
async function enter({ isFromElsewhere = false } = {}): Promise<void> {
  const token = shareToken();
  const me = await new Api({ url, token }).request<Me>('GET', 'api/me');
  if (session.value.name === 'signedIn' && session.value.me.id === me.id) return;
  lifetime.abort();
  lifetime = new AbortController();
  handStorageTo(me);
  const api = new Api({ url, token, userId: me.id });
  session.value = { name: 'signedIn', api, me, signal: lifetime.signal, isFromElsewhere };
}

async function followCookie(news: 'signedIn' | 'signedOut'): Promise<void> {
  if (shareToken()) return;
  if (news === 'signedOut') return leave();
  // Any other failure is found again by the next request, which the server checks.
  await enter({ isFromElsewhere: true }).catch(({ code }) => code === 'UNAUTHORIZED' && noteSignedOut());
}

/** The server no longer takes the requests of the user whose time ends with `signal`. Another may hold the cookie now. */
export async function noteRefused(signal: AbortSignal): Promise<void> {
  if (signal.aborted) return;
  await enter({ isFromElsewhere: true }).catch(() => {});
  if (!signal.aborted) noteSignedOut(SIGNED_OUT);
}

/** Takes a key, a token, or a whole link with one. It is traded for a cookie, and not kept. */
export async function signIn(pasted: string): Promise<void> {
  const token = /#key=([^&\s]+)/.exec(pasted)?.[1] ?? pasted.trim();
  // Encoded, since a header cannot carry every character that can be pasted.
  await new Api({ url, token: encodeURI(token) }).request('POST', 'api/session');
  otherWindows.postMessage('signedIn');
  await enter();
}

export async function signOut(api: Api): Promise<void> {
  if (!shareToken()) {
    await api.request('DELETE', 'api/session');
    otherWindows.postMessage('signedOut');
    if (pushChoice.peek()) import('../push/subscription.ts').then(({ turnOff }) => turnOff()).catch(() => {});
  }
  leave();
}

function leave(): void {
  history.replaceState(null, '');
  change({ name: 'signedOut' });
  handStorageTo(undefined);
}

function noteSignedOut(message?: string): void {
  if (session.value.name === 'signedOut') return;
  change({ name: 'signedOut', message: shareToken() ? SHARE_ENDED : message });
  history.replaceState(null, '');
}
