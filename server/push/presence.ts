// Whether a user is looking, by what their open pages report.
import { EventEmitter } from 'node:events';
import type { PresenceReport } from '../protocol/events.ts';

/** A page on show that nobody has touched for this long has been left. */
const LOOKS_FOR_MS = 120_000;
/** A page on show reports every 3 s. After this silence its link is dead, though the socket may not know yet. */
const SILENCE_MS = 10_000;
/** Enough for a reload, or for a move to another window. */
const RETURN_MS = 3000;

interface Page {
  userId: string;
  looksUntil: number;
}

/** Times are those of `performance.now()`. */
export class Presence {
  /** `seenUntil`: the user has seen what happened before then. */
  readonly changes = new EventEmitter<{ change: [userId: string, seenUntil: number] }>();
  private readonly pages = new Set<Page>();
  private readonly expectedUntil = new Map<string, number>();

  /** In the past if they are not looking. */
  looksUntil(userId: string): number {
    const theirs = [...this.pages].filter((page) => page.userId === userId);
    return Math.max(this.expectedUntil.get(userId) ?? 0, ...theirs.map(({ looksUntil }) => looksUntil));
  }

  /** They count as looking for that long, since a page of theirs may be about to say so. */
  expect(userId: string, ms: number): void {
    this.expectedUntil.set(userId, performance.now() + ms);
  }

  /** For one socket. */
  join(userId: string): { report(report: PresenceReport): void; leave(): void } {
    const page = { userId, looksUntil: 0 };
    let heardAt = 0;
    const leave = () => {
      if (!this.pages.delete(page) || page.looksUntil < performance.now()) return;
      this.expect(userId, RETURN_MS);
      this.changes.emit('change', userId, heardAt);
    };
    const report = ({ isVisible, idleMs }: PresenceReport) => {
      heardAt = performance.now();
      if (!isVisible) return leave();
      page.looksUntil = heardAt + Math.min(SILENCE_MS, LOOKS_FOR_MS - idleMs);
      this.pages.add(page);
      this.changes.emit('change', userId, heardAt - idleMs);
    };
    return { report, leave };
  }
}
