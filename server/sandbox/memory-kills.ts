// The kernel's count of what it killed for want of memory in one sandbox. No engine reports this for an exec.
import { setTimeout as sleep } from 'node:timers/promises';
import type { PipedProcess } from './driver.ts';
import { collect } from './run.ts';

/** cgroup v2, and then v1. */
const READ_COUNT = 'cat /sys/fs/cgroup/memory.events /sys/fs/cgroup/memory/memory.oom_control 2>/dev/null; :';
/** Any output can prompt a look, and each look costs an exec. */
const LOOK_AT_MOST_EVERY_MS = 2000;

export class MemoryKills {
  private explained = 0;
  private announced = 0;
  private isLooking = false;

  constructor(private readonly spawn: (argv: string[]) => Promise<PipedProcess>) {}

  /** Undefined if the sandbox did not answer. */
  async count(): Promise<number | undefined> {
    const answer = await this.spawn(['sh', '-c', READ_COUNT])
      .then(collect)
      .catch(() => undefined);
    return answer?.code === 0 ? Number(/^oom_kill (\d+)/m.exec(answer.stdout)?.[1] ?? 0) : undefined;
  }

  /** Whether `count` holds a kill that has not yet explained a program's end. */
  claim(count = 0): boolean {
    if (count <= this.explained) return false;
    this.explained++;
    return true;
  }

  /** Whether there is a kill that nobody was told of. */
  async hasNews(): Promise<boolean> {
    if (this.isLooking) return false;
    this.isLooking = true;
    const [before, count = 0] = [this.announced, await this.count()];
    this.announced = Math.max(before, count);
    void sleep(LOOK_AT_MOST_EVERY_MS, undefined, { ref: false }).then(() => {
      this.isLooking = false;
    });
    return count > before;
  }

  /** A sandbox that starts counts from zero. */
  reset(): void {
    this.explained = this.announced = 0;
  }
}
