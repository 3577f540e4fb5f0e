// What the server says of the user's terminals, chats, sandbox and identity, as signals that stay up to date.
import { computed, type ReadonlySignal, signal } from '@preact/signals';
import type { Api } from '../../client/api.ts';
import { Link, type Loss } from '../../client/link.ts';
import {
  CLOSE_UNAUTHORIZED,
  type EventKind,
  type EventOf,
  type EventsServerFrame,
  type PresenceReport,
} from '../../client/protocol.ts';
import { reportPresence } from '../push/presence.ts';

type Newest = { [Kind in EventKind]?: EventOf<Kind> };

/** Each is undefined until the server has first said it. A guest's stream is never opened. */
export class Events {
  private readonly newest = signal<Newest>({});
  readonly me = this.select((newest) => newest.me?.me);
  readonly sandbox = this.select((newest) => newest.sandbox?.sandbox);
  readonly terminals = this.select((newest) => newest.terminals?.terminals);
  readonly busyChats = this.select((newest) => newest.chats?.busy);
  /** Changes when the user's programs may have changed files. */
  readonly activity = this.select((newest) => newest.activity?.at);
  /** The user's own, with their list of secrets. */
  readonly settings = this.select((newest) => newest.settings);
  readonly setup = this.select((newest) => newest.setup);
  /** Stays undefined for a user who may not use previews. */
  readonly ports = this.select((newest) => newest.ports?.ports);
  /** Undefined unless the user's sandbox has an allow-list. */
  readonly egress = this.select(({ me, egress }) => (me?.me.sandbox?.network === 'allowlist' ? egress : undefined));
  /** For admins. Changes with anyone's rules or refusals. */
  readonly egressRevision = this.select((newest) => newest['egress.all']?.revision);
  /** For admins. Changes with anyone's disk use. */
  readonly diskRevision = this.select((newest) => newest['disk.all']?.revision);
  /** For admins. */
  readonly totals = this.select((newest) => newest.totals);
  /** Why the stream is down, while it is. */
  readonly problem = signal<string | undefined>(undefined);
  private readonly link: Link<PresenceReport>;
  private readonly lifetime = new AbortController();

  constructor(
    api: Api,
    private readonly onRefused: () => void,
  ) {
    const report = reportPresence((frame) => this.link.send(frame), this.lifetime.signal);
    this.link = new Link({
      address: () => api.socketUrl('events'),
      onOpen: report,
      onMessage: (data) => this.take(JSON.parse(data as string)),
      onLost: (loss) => this.explain(loss),
    });
  }

  open(): void {
    this.link.open();
  }

  close(): void {
    this.lifetime.abort();
    this.link.close();
  }

  private select<Value>(pick: (newest: Newest) => Value): ReadonlySignal<Value> {
    return computed(() => pick(this.newest.value));
  }

  private take(frame: EventsServerFrame): void {
    this.link.noteSuccess();
    this.problem.value = undefined;
    if (frame.type !== 'pong') this.newest.value = { ...this.newest.value, [frame.type]: frame };
  }

  private explain({ close, error }: Loss): void {
    this.problem.value = close?.reason || error?.message || 'The connection was lost.';
    if (close?.code !== CLOSE_UNAUTHORIZED && error?.code !== 'UNAUTHORIZED') return;
    this.close();
    this.onRefused();
  }
}
