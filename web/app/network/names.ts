// How refusals are written in the page.
import type { EgressRefusal } from '../../client/protocol.ts';

/** The narrowest usual rule that allows it. */
export function ruleFor({ host, port }: EgressRefusal): string {
  return (host.includes(':') ? `[${host}]` : host) + (port === 80 || port === 443 ? '' : `:${port}`);
}

export const keyOf = ({ host, port }: EgressRefusal) => `${host} ${port}`;

export const BARRED = {
  private: "Not a public address: only the server's config file can allow it.",
  denied: 'Closed to sandboxes: no rule can allow it.',
};
