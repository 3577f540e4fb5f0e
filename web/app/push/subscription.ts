// This browser's Web Push subscription: making, renewing and ending it.
import type { Api } from '../../client/api.ts';
import { isApple } from '../../client/platform.ts';
import type { PushKey, SandtermError } from '../../client/protocol.ts';
import { type PushChoice, pushChoice, savePushChoice } from './choice.ts';

const PATH = 'api/push/subscription';
/** A browser that cannot reach its push service may wait for ever. */
const SUBSCRIBE_TIMEOUT_MS = 20_000;
const scope = new URL('.', location.href).href;

/** Why this browser cannot have it, if so. */
export function obstacle(): string | undefined {
  if (!isSecureContext) return 'Browsers allow notifications only over HTTPS, and this page has none.';
  if (!('PushManager' in window && 'serviceWorker' in navigator && 'Notification' in window)) {
    const isSafariTab = isApple && (navigator as { standalone?: boolean }).standalone !== true;
    return isSafariTab && navigator.maxTouchPoints > 0
      ? 'On an iPhone or iPad, install this page first: tap Share, then Add to Home Screen. Open it from there, and sign in.'
      : 'This browser has no Web Push. A private window often lacks it.';
  }
  if (Notification.permission !== 'denied') return undefined;
  return "Notifications are blocked for this site. Allow them in the browser's settings.";
}

/** Not that of another app, further up on the same host. */
export async function ownRegistration(): Promise<ServiceWorkerRegistration | undefined> {
  const registration = await navigator.serviceWorker?.getRegistration(scope);
  return registration?.scope === scope ? registration : undefined;
}

const current = async () => (await ownRegistration())?.pushManager.getSubscription();

async function activeRegistration(): Promise<ServiceWorkerRegistration> {
  const registration = await navigator.serviceWorker.register(`${scope}service-worker.js`);
  for (let worker = registration.installing ?? registration.waiting; !registration.active; ) {
    if (!worker || worker.state === 'redundant') throw new Error('Its service worker did not start.');
    await new Promise((resolve) => worker.addEventListener('statechange', resolve, { once: true }));
  }
  return registration;
}

async function subscribeWith(publicKey: string): Promise<PushSubscription> {
  const { pushManager } = await activeRegistration();
  const key = Uint8Array.from(atob(publicKey.replaceAll('-', '+').replaceAll('_', '/')), (byte) => byte.charCodeAt(0));
  const earlier = await pushManager.getSubscription();
  if (earlier && `${new Uint8Array(earlier.options.applicationServerKey ?? [])}` === `${key}`) return earlier;
  // The server has a new key.
  await earlier?.unsubscribe();
  return pushManager.subscribe({ userVisibleOnly: true, applicationServerKey: key });
}

async function subscribe(api: Api, { showsText }: PushChoice): Promise<void> {
  const { publicKey } = await api.request<PushKey>('GET', 'api/push');
  const subscription = await new Promise<PushSubscription>((resolve, reject) => {
    setTimeout(() => reject(new Error('It got no answer.')), SUBSCRIBE_TIMEOUT_MS);
    subscribeWith(publicKey).then(resolve, reject);
  }).catch(({ message }) =>
    Promise.reject(new Error(`This browser could not subscribe at its push service. ${message}`)),
  );
  await api.request('PUT', PATH, { body: { ...subscription.toJSON(), showsText } });
}

async function unsubscribe(api?: Api): Promise<void> {
  const [registration, subscription] = [await ownRegistration(), await current()];
  savePushChoice(undefined);
  for (const notification of (await registration?.getNotifications()) ?? []) notification.close();
  if (!subscription) return;
  // Either is enough: the server drops a subscription that its service no longer knows.
  const body = { endpoint: subscription.endpoint };
  await Promise.allSettled([subscription.unsubscribe(), api?.request('DELETE', PATH, { body })]);
}

/** One change at a time, over all windows. */
const inTurn = (work: () => Promise<void>) => navigator.locks.request(`${scope} push`, work);

/** Also changes what is shown. Call it during a click, which is when browsers ask. */
export async function turnOn(api: Api, choice: PushChoice): Promise<void> {
  if ((await Notification.requestPermission()) !== 'granted') throw new Error('The browser was not given permission.');
  await inTurn(async () => {
    if (pushChoice.peek()?.userId !== choice.userId) await unsubscribe();
    await subscribe(api, choice);
    savePushChoice(choice);
  });
}

/** With no `api`, for a user who is no longer signed in here. */
export const turnOff = (api?: Api): Promise<void> => inTurn(() => unsubscribe(api));

/** At each load and sign-in: the browser or the server may have replaced their half, or someone else is here now. */
export function renew(api: Api, userId: string): Promise<void> {
  return inTurn(async () => {
    const choice = pushChoice.peek();
    if (!choice) return;
    if (choice.userId !== userId || Notification.permission !== 'granted') return unsubscribe(api);
    // After any other failure, what the server has stays as it is.
    await subscribe(api, choice).catch(async ({ code }: SandtermError<string>) => {
      if (code === 'FORBIDDEN') await unsubscribe(api);
    });
  });
}

export async function sendTest(api: Api): Promise<void> {
  const body = { endpoint: (await current())?.endpoint ?? '' };
  await api.request('POST', 'api/push/test', { body }).catch(async (error: SandtermError<string>) => {
    if (error.code === 'NOT_FOUND') await turnOff(api);
    throw error;
  });
}
