// Bytes of one kind, by user, and which of them can be taken back.
import type { Holding } from '../protocol/memory.ts';

/** Taking back less would cost its user more than it gains. */
const WORTH_TAKING_BYTES = 128 * 1024;

export interface Revocable {
  userId: string;
  bytes: number;
  revoke(): void;
}

export class Ledger {
  total = 0;
  private readonly byUser = new Map<string, number>();
  private readonly revocables = new Set<Revocable>();

  constructor(private readonly onChange: () => void) {}

  of(userId: string): number {
    return this.byUser.get(userId) ?? 0;
  }

  /** Once `onRevoked` is called, the holding counts for nothing, whatever it is set to. */
  hold(userId: string, onRevoked?: () => void): Holding {
    let isRevoked = false;
    const entry: Revocable = {
      userId,
      bytes: 0,
      revoke() {
        set(0);
        isRevoked = true;
        onRevoked?.();
      },
    };
    const set = (bytes: number) => {
      if (bytes === entry.bytes || isRevoked) return;
      this.add(userId, bytes - entry.bytes);
      entry.bytes = bytes;
      if (onRevoked && bytes >= WORTH_TAKING_BYTES) this.revocables.add(entry);
      else this.revocables.delete(entry);
    };
    return { set };
  }

  /** The largest that can be taken back, of the heaviest user who has any. */
  heaviest(): Revocable | undefined {
    let heaviest: Revocable | undefined;
    for (const each of this.revocables) {
      const lead = heaviest && (this.of(each.userId) - this.of(heaviest.userId) || each.bytes - heaviest.bytes);
      if (lead === undefined || lead > 0) heaviest = each;
    }
    return heaviest;
  }

  private add(userId: string, bytes: number): void {
    const used = this.of(userId) + bytes;
    if (used) this.byUser.set(userId, used);
    else this.byUser.delete(userId);
    this.total += bytes;
    this.onChange();
  }
}
