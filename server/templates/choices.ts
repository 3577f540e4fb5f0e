// The template that each user chose. Every launch asks, so they are kept read.
import type { Store } from '../store/store.ts';
import { tables } from '../store/tables.ts';

export interface Choice {
  name: string;
  /** They lost it, and their sandbox has been stopped. */
  isWithdrawn: boolean;
}

export class Choices {
  private readonly byUser = new Map<string, Choice>();

  private constructor(private readonly store: Store) {}

  static async load(store: Store): Promise<Choices> {
    const choices = new Choices(store);
    for (const { userId, name, isWithdrawn } of await store.lookUp(tables.selectFrom('templateChoices').selectAll())) {
      choices.byUser.set(userId, { name, isWithdrawn: !!isWithdrawn });
    }
    return choices;
  }

  get userIds(): string[] {
    return [...this.byUser.keys()];
  }

  of(userId: string): Choice | undefined {
    return this.byUser.get(userId);
  }

  async set(userId: string, name: string): Promise<void> {
    await this.store.write(userId, tables.replaceInto('templateChoices').values({ userId, name, isWithdrawn: 0 }));
    this.byUser.set(userId, { name, isWithdrawn: false });
  }

  async clear(userId: string): Promise<void> {
    await this.store.write(userId, tables.deleteFrom('templateChoices').where('userId', '=', userId));
    this.byUser.delete(userId);
  }

  /** In memory first: a full disk must not have the user's sandbox stopped again and again. */
  async markWithdrawn(userId: string, name: string): Promise<void> {
    this.byUser.set(userId, { name, isWithdrawn: true });
    const update = tables.updateTable('templateChoices').set({ isWithdrawn: 1 }).where('userId', '=', userId);
    await this.store.owe(userId, (db) => db.write(update));
  }
}
