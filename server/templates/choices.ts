// The template that each user chose. Every launch asks, so they are kept read.
import type { Database } from '../store/database.ts';

export interface Choice {
  name: string;
  /** They lost it, and their sandbox has been stopped. */
  isWithdrawn: boolean;
}

export class Choices {
  private readonly byUser = new Map<string, Choice>();

  constructor(private readonly db: Database) {
    const rows = db.prepare<[], { userId: string; name: string; isWithdrawn: number }>('SELECT * FROM templateChoices');
    for (const { userId, name, isWithdrawn } of rows.all())
      this.byUser.set(userId, { name, isWithdrawn: !!isWithdrawn });
  }

  get userIds(): string[] {
    return [...this.byUser.keys()];
  }

  of(userId: string): Choice | undefined {
    return this.byUser.get(userId);
  }

  set(userId: string, name: string): void {
    this.db.prepare('REPLACE INTO templateChoices VALUES (?, ?, 0)').run(userId, name);
    this.byUser.set(userId, { name, isWithdrawn: false });
  }

  clear(userId: string): void {
    this.db.prepare('DELETE FROM templateChoices WHERE userId = ?').run(userId);
    this.byUser.delete(userId);
  }

  /** In memory first: a full disk must not have the user's sandbox stopped again and again. */
  markWithdrawn(userId: string, name: string): void {
    this.byUser.set(userId, { name, isWithdrawn: true });
    this.db.prepare('UPDATE templateChoices SET isWithdrawn = 1 WHERE userId = ?').run(userId);
  }
}
