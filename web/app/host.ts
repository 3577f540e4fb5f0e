// What the shell of the page offers to the parts that it loads later.
import type { Api } from '../client/api.ts';
import type { Me } from '../client/protocol.ts';
import type { Events } from './session/events.ts';

export interface Host {
  /** Acts for this user only, whoever signs in later. */
  api: Api;
  me: Me;
  /** Aborted when this user's time on the page ends. Whatever they began must end with it. */
  signal: AbortSignal;
  /** What the server says has changed. Follow this, and do not poll. */
  events: Events;
  /** Opens a profile in a new tab, and focuses it. */
  openTerminal(profile: string): void;
  /** Shows a short message for a few seconds. */
  notify(text: string): void;
}
