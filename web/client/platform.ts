// Whose habits to follow.
const agent = navigator.userAgent;

export const isApple = /Mac|iPhone|iPad/.test(agent);
export const isWindows = agent.includes('Windows');
export const isAndroid = agent.includes('Android');
/** Android allows notifications only from a service worker, and an iPhone's browser has none. */
export const canNotify = 'Notification' in globalThis && !isAndroid;
