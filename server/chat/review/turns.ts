// Work that must not overlap, in the order in which it was asked for.
export class Turns {
  /** The work under way, and that which waits. */
  size = 0;
  private last: Promise<unknown> = Promise.resolve();

  take<Result>(work: () => Promise<Result>): Promise<Result> {
    this.size++;
    const result = this.last.then(work).finally(() => this.size--);
    this.last = result.catch(() => {});
    return result;
  }
}
