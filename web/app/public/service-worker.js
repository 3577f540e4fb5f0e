// Shows what Web Push brings, and opens the chat on a tap. It handles no request, so nothing is ever cached.
const worker = /** @type {ServiceWorkerGlobalScope} */ (/** @type {unknown} */ (self));
const { registration, clients } = worker;

/** @param {PushEvent} event @returns {{ title?: string, body?: string, chatId?: string }} */
function read({ data }) {
  try {
    return data?.json() ?? {};
  } catch {
    return {};
  }
}

/** @param {string | undefined} chatId */
async function openChat(chatId) {
  // The one that had the focus last comes first. Other apps may share the origin, under other paths.
  const windows = await clients.matchAll({ type: 'window', includeUncontrolled: true });
  const open = windows.find(({ url }) => url.replace(/(index\.html)?([?#].*)?$/, '') === registration.scope);
  if (!open) return clients.openWindow(registration.scope + (chatId ? `#chat=${encodeURIComponent(chatId)}` : ''));
  open.postMessage({ chatId });
  return open.focus();
}

worker.addEventListener('install', () => worker.skipWaiting());

// Browsers end the subscription of a site whose pushes show nothing, so it is the server that keeps quiet.
worker.addEventListener('push', (event) => {
  const { title = 'Sandterm', body, chatId } = read(event);
  const options = { body, tag: chatId ?? 'sandterm', renotify: true, icon: 'icon-192.png', data: { chatId } };
  event.waitUntil(registration.showNotification(title, options));
});

worker.addEventListener('notificationclick', (event) => {
  event.notification.close();
  event.waitUntil(openChat(event.notification.data?.chatId));
});
