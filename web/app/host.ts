// What the shell of the page offers to the parts that it loads later.
import type { Api } from '../client/api.ts';
import type { Me } from '../client/protocol.ts';

export interface Host {
  api: Api;
  me: Me;
  /** Opens a profile in a new tab, and focuses it. */
  openTerminal(profile: string): void;
  /** Shows a short message for a few seconds. */
  notify(text: string): void;
}
