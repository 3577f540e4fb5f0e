// Counts the bytes that the server holds for each user.

/** Some of a user's bytes, such as one terminal's screen or one socket's backlog. */
export interface Holding {
  /** Says how much it is now. 0 gives it all back. */
  set(bytes: number): void;
}

export class MemoryBudget {
  private readonly byUser = new Map<string, number>();

  usedBy(userId: string): number {
    return this.byUser.get(userId) ?? 0;
  }

  hold(userId: string): Holding {
    let held = 0;
    return {
      set: (bytes) => {
        const used = this.usedBy(userId) + bytes - held;
        held = bytes;
        if (used) this.byUser.set(userId, used);
        else this.byUser.delete(userId);
      },
    };
  }
}
