// Whose turn is next in an emulator thread: users in a round, and each user's terminals in a round of their own.

export class Turns {
  /** Those that are about to free their memory. They go first among their user's, one after the other. */
  readonly hurried = new Set<number>();
  /** Both in the order of their next turns. */
  readonly #waiting = new Map<string, Set<number>>();

  get isEmpty(): boolean {
    return this.#waiting.size === 0;
  }

  add(userId: string, id: number): void {
    this.#waiting.set(userId, (this.#waiting.get(userId) ?? new Set<number>()).add(id));
  }

  take(): number | undefined {
    const [next] = this.#waiting;
    if (!next) return undefined;
    const [userId, ids] = next;
    const id = this.#firstOf(ids);
    ids.delete(id);
    this.#waiting.delete(userId);
    if (ids.size > 0) this.#waiting.set(userId, ids);
    return id;
  }

  #firstOf(ids: Set<number>): number {
    for (const id of this.hurried) if (ids.has(id)) return id;
    return ids.values().next().value as number;
  }
}
