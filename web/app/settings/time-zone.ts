// Tells the server this browser's time zone, which applies unless the user has chosen one.
import type { Api } from '../../client/api.ts';

/** Once for each load of the page, and never in answer to an event: two open devices would take turns for ever. */
export function reportTimeZone(api: Api): void {
  const browserTimeZone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  // The last one stays, and the next load tries again.
  api.request('PATCH', 'api/settings', { body: { browserTimeZone } }).catch(() => {});
}
