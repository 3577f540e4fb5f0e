// What a server costs, with the docker commands that it started, from Linux's own records.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import pidtree from 'pidtree';

export const familyOf = (pid: number): Promise<number[]> => pidtree(pid, { root: true });

function sum<Item>(items: Item[], read: (item: Item) => number): number {
  return items.reduce((total, item) => {
    try {
      return total + read(item);
    } catch {
      // It has ended since it was listed.
      return total;
    }
  }, 0);
}

/** The proportional set size, so that fifty docker commands are charged for their shared code once. */
export function megabytesOf(pids: number[]): number {
  const kibibytes = (pid: number) =>
    Number(/^Pss:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/smaps_rollup`, 'utf8'))?.[1] ?? 0);
  return (sum(pids, kibibytes) * 1024) / 1e6;
}

const statusMegabytesOf = (pid: number, field: string): number =>
  (Number(new RegExp(`^${field}:\\s+(\\d+)`, 'm').exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) * 1024) / 1e6;

/** Unlike the proportional size, it does not change as sandboxes come to share Node.js's pages. */
export const residentMegabytesOf = (pid: number): number => statusMegabytesOf(pid, 'VmRSS');

/** Returns a function that tells how far the resident memory has been above what it is now. */
export function watchGrowthOf(pid: number): () => number {
  // Resets the kernel's record of the peak.
  writeFileSync(`/proc/${pid}/clear_refs`, '5');
  const before = residentMegabytesOf(pid);
  return () => Math.max(0, statusMegabytesOf(pid, 'VmHWM') - before);
}

export function cpuMsOf(pids: number[]): number {
  const nanoseconds = (pid: number) =>
    sum(readdirSync(`/proc/${pid}/task`), (task) =>
      Number.parseInt(readFileSync(`/proc/${pid}/task/${task}/schedstat`, 'utf8'), 10),
    );
  return sum(pids, nanoseconds) / 1e6;
}

export const megabytesReadBy = (pid: number): number =>
  Number(/^rchar: (\d+)/.exec(readFileSync(`/proc/${pid}/io`, 'utf8'))?.[1]) / 1e6;

/** What no other process shares and no file backs. Node.js's own pages are the same in every sandbox. */
export function privateMegabytesOf(pids: number[]): number {
  const kibibytes = (pid: number) =>
    Number(/^Anonymous:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/smaps_rollup`, 'utf8'))?.[1] ?? 0);
  return (sum(pids, kibibytes) * 1024) / 1e6;
}
