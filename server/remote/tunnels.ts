// The open connections into sandboxes: their limits, their count, and what of them is audited.
import type { Duplex } from 'node:stream';
import { splice } from '../../supervisor/duplex.ts';
import type { Principal } from '../auth/credentials.ts';
import { mayReach, type Reach } from '../auth/reach.ts';
import type { Config } from '../config/schema.ts';
import { SandtermError } from '../protocol/errors.ts';
import type { Activity } from '../sandbox/activity.ts';
import type { Audit, AuditDetail } from '../store/audit.ts';

/** For each user. Well below `limits.socketsPerUser`, so that terminals still open; ssh also costs processes. */
const MAX_OPEN: Record<Reach, number> = { ports: 200, ssh: 32 };
const NAMES: Record<Reach, string> = { ports: 'tunnel', ssh: 'ssh' };
/** One page load is dozens of connections, and each entry is a commit. */
const AUDIT_SAME_EVERY_MS = 60_000;

export interface Tunnel {
  reach: Reach;
  principal: Principal;
  detail: AuditDetail;
  /** The user's end. */
  client: Duplex;
  /** Closes it, and says why. */
  fail(error: unknown): void;
}

export class Tunnels {
  /** Since the server started. `in` is into sandboxes. */
  readonly bytes = { in: 0, out: 0 };
  private readonly open = new Set<Tunnel>();
  private readonly audited = new Set<string>();

  constructor(
    private readonly config: Config,
    private readonly audit: Audit,
  ) {}

  count(reach: Reach, userId?: string): number {
    const same = [...this.open].filter((tunnel) => tunnel.reach === reach);
    return same.filter(({ principal }) => !userId || principal.userId === userId).length;
  }

  /** Joins the client to what `connect` opens in the sandbox. Traffic is activity, and an open connection is not. */
  async carry(tunnel: Tunnel, activity: Activity, connect: () => Promise<Duplex>): Promise<void> {
    const { client, reach } = tunnel;
    try {
      this.admit(tunnel);
      const inside = await connect();
      this.record(tunnel, `${NAMES[reach]}.open`);
      if (client.destroyed) return void inside.destroy();
      inside.on('error', (error) => error instanceof SandtermError && tunnel.fail(error));
      splice(client, inside);
      client.on('data', ({ length }) => {
        this.bytes.in += length;
        activity.noteInput();
      });
      inside.on('data', ({ length }) => {
        this.bytes.out += length;
        activity.noteOutput();
      });
    } catch (error) {
      this.record(tunnel, `${NAMES[reach]}.open-failed`, { error: (error as SandtermError).code });
      tunnel.fail(error);
    }
  }

  /** A reload can take the right away. */
  closeForbidden(): void {
    for (const { reach, principal, fail } of this.open) {
      if (mayReach(this.config, principal.userId, reach)) continue;
      fail(new SandtermError('FORBIDDEN', `The operator changed ${reach}.users, which no longer includes you.`));
    }
  }

  private admit(tunnel: Tunnel): void {
    const { reach, principal, client } = tunnel;
    if (this.count(reach, principal.userId) >= MAX_OPEN[reach]) {
      const open = `${MAX_OPEN[reach]} ${NAMES[reach]} connections open`;
      throw new SandtermError('LIMIT_REACHED', `You have ${open}, which is the limit. Close some.`);
    }
    this.open.add(tunnel);
    client.once('close', () => this.open.delete(tunnel));
  }

  private record({ principal, detail, reach }: Tunnel, action: string, more?: AuditDetail): void {
    const key = JSON.stringify([principal.credentialId, action, detail]);
    if (this.audited.has(key)) return;
    this.audit.record(principal, action, { ...detail, ...more, credential: principal.credentialId });
    if (reach === 'ssh') return;
    this.audited.add(key);
    setTimeout(() => this.audited.delete(key), AUDIT_SAME_EVERY_MS).unref();
  }
}
