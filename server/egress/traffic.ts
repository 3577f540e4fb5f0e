// Hosts and bytes, for the audit log and the metrics. Never paths or contents.
import { formatRule, type Target } from '../config/egress.ts';
import type { DataFolder } from '../data-folder.ts';

/** A sandbox chooses the names, so past these counts they are added up as OTHER. */
const MAX_AUDITED_HOSTS = 50;
const MAX_METERED_HOSTS = 500;
const OTHER = '(other)';

export interface Counts {
  connections: number;
  sentBytes: number;
  receivedBytes: number;
  refusals: number;
}

/** Counts by name, for a bounded number of names. */
class Tally extends Map<string, Counts> {
  constructor(private readonly maxNames: number) {
    super();
  }

  add(name: string, { connections = 0, sentBytes = 0, receivedBytes = 0, refusals = 0 }: Partial<Counts>): void {
    const key = this.has(name) || this.size < this.maxNames ? name : OTHER;
    const sum = this.get(key) ?? { connections: 0, sentBytes: 0, receivedBytes: 0, refusals: 0 };
    sum.connections += connections;
    sum.sentBytes += sentBytes;
    sum.receivedBytes += receivedBytes;
    sum.refusals += refusals;
    this.set(key, sum);
  }
}

export class Traffic {
  /** By host, since the server started. They are apart so that made-up names crowd out no real one. */
  readonly carried = new Tally(MAX_METERED_HOSTS);
  readonly refused = new Tally(MAX_METERED_HOSTS);
  private readonly unaudited = new Map<string, { carried: Tally; refused: Tally }>();

  constructor(private readonly folder: Pick<DataFolder, 'audit' | 'users'>) {}

  note(userId: string, target: Target, counts: Partial<Counts>): void {
    const kind = counts.refusals ? 'refused' : 'carried';
    const users = this.unaudited.get(userId) ?? {
      carried: new Tally(MAX_AUDITED_HOSTS),
      refused: new Tally(MAX_AUDITED_HOSTS),
    };
    this.unaudited.set(userId, users);
    users[kind].add(formatRule(target), counts);
    this[kind].add(target.host, counts);
  }

  /** One entry for each user and host since the last call, since an install makes thousands of connections. */
  writeAudit(): void {
    const { audit, users } = this.folder;
    for (const [userId, { carried, refused }] of this.unaudited) {
      const actor = { userId, name: users.find(userId)?.name ?? userId };
      for (const [host, { refusals: _, ...counts }] of carried)
        audit.record(actor, 'egress.connect', { host, ...counts });
      for (const [host, { refusals }] of refused) audit.record(actor, 'egress.refuse', { host, count: refusals });
    }
    this.unaudited.clear();
  }
}
