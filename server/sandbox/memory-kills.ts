// The kernel's count of what it killed for want of memory in one sandbox. No engine reports this for an exec.

/** cgroup v2, and then v1. For a sandbox with no supervisor, which would report the count by itself. */
export const READ_MEMORY_EVENTS = ['cat', '/sys/fs/cgroup/memory.events', '/sys/fs/cgroup/memory/memory.oom_control'];
/** Time for a terminal or a chat to claim the kill as the cause of its own end. */
const ANNOUNCE_AFTER_MS = 500;

export function memoryKillsIn(events: string): number | undefined {
  const count = /^oom_kill (\d+)/m.exec(events)?.[1];
  return count === undefined ? undefined : Number(count);
}

export class MemoryKills {
  private claimed = 0;

  constructor(
    /** A job was killed, of which its shell says only "Killed". */
    private readonly announce: () => void,
    /** Unknown in a sandbox that was adopted, whose old kills are no news. */
    private seen?: number,
  ) {}

  note(count: number): void {
    const { seen = count, claimed } = this;
    this.seen = Math.max(seen, count);
    if (count <= seen) return;
    setTimeout(() => {
      if (count - seen > this.claimed - claimed) this.announce();
    }, ANNOUNCE_AFTER_MS).unref();
  }

  /** Whether `count` holds a kill that has not yet explained a program's end. */
  claim(count = 0): boolean {
    if (count <= this.claimed) return false;
    this.claimed++;
    return true;
  }
}
