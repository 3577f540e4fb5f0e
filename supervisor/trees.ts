// Ending a program with all that it started. It needs no new process, so it works in a sandbox that is out of pids.
import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Job, MARKER_VARIABLE, MAX_COMMAND_CHARS, MAX_JOBS, type Tree } from './protocol.ts';
import { endAsRoot, whenRootIsDone } from './roots.ts';

/** Time to save a history or a buffer. */
const HANG_UP_MS = 1000;
const GIVE_UP_MS = 3000;
const LOOK_EVERY_MS = 25;
/** Outliving a terminal is what tmux and screen are for, so their servers are spared with all that is inside. */
const MULTIPLEXER = /^(tmux: server|screen)$/;
const IN_MULTIPLEXER = /(^|\0)(TMUX_PANE=%|STY=\d)/;
const MARKER = new RegExp(`(?:^|\0)${MARKER_VARIABLE}=([^\0]*)`);

interface Process {
  pid: number;
  group: number;
  session: number;
  marker?: string;
}

interface Ending {
  tree: Tree;
  /** Whole sessions are signalled, since each job has a process group of its own. */
  sessions: Set<number | undefined>;
  told: Set<number>;
  since: number;
  done(): void;
}

const endings = new Set<Ending>();
let watching = Promise.resolve();

export function readText(path: string): string {
  try {
    return readFileSync(path, 'utf8');
  } catch {
    return '';
  }
}

function readProcess(pid: string): Process[] {
  const [, name = '', group, session] =
    /^\d+ \((.*)\) [^Z] \d+ (\d+) (\d+) /s.exec(readText(`/proc/${pid}/stat`)) ?? [];
  if (!(Number(session) > 1)) return [];
  const env = MULTIPLEXER.test(name) ? '' : readText(`/proc/${pid}/environ`);
  const marker = IN_MULTIPLEXER.test(env) ? undefined : MARKER.exec(env)?.[1];
  return [{ pid: Number(pid), group: Number(group), session: Number(session), marker }];
}

const readProcesses = () => readdirSync('/proc').flatMap((name) => (/^\d+$/.test(name) ? readProcess(name) : []));

/** Adds to `sessions` those that the tree is seen to have. */
function membersOf(tree: Tree, sessions: Ending['sessions'], processes: Process[]): Process[] {
  for (const { session, marker } of processes) {
    if (marker?.startsWith(tree.marker) && !(tree.spared && marker.startsWith(tree.spared))) sessions.add(session);
  }
  return processes.filter(({ session, group }) => sessions.has(session) && group === (tree.group ?? group));
}

export function listJobs(tree: Tree): Job[] {
  const members = membersOf(tree, new Set([tree.pid]), readProcesses()).sort((a, b) => a.pid - b.pid);
  return [...new Set(members.map(({ group }) => group))].slice(0, MAX_JOBS).map((pid) => {
    const words = readText(`/proc/${members.find(({ group }) => group === pid)?.pid}/cmdline`);
    return { pid, command: words.slice(0, MAX_COMMAND_CHARS).replaceAll('\0', ' ').trim() };
  });
}

function signal(pid: number, ...names: NodeJS.Signals[]): void {
  try {
    for (const name of names) process.kill(pid, name);
  } catch {
    // It has gone by itself.
  }
}

/** Returns whether it is over. */
function advance({ tree, sessions, told, since }: Ending, processes: Process[]): boolean {
  const alive = membersOf(tree, sessions, processes);
  const elapsed = performance.now() - since;
  for (const { pid } of alive) {
    if (elapsed > HANG_UP_MS && told.size > 0) signal(pid, 'SIGKILL');
    else if (!told.has(pid)) signal(pid, 'SIGHUP', 'SIGCONT');
  }
  for (const { pid } of alive) told.add(pid);
  return alive.length === 0 || elapsed > GIVE_UP_MS;
}

/** Trees that end together share each look at /proc. */
async function watch(): Promise<void> {
  for (let waitMs = 1; endings.size > 0; waitMs = Math.min(waitMs * 4, LOOK_EVERY_MS)) {
    await sleep(waitMs);
    const processes = readProcesses();
    for (const ending of endings) if (advance(ending, processes) && endings.delete(ending)) ending.done();
  }
}

/** Hangs up on the tree, and kills what is left a second later. */
export function endTree(tree: Tree): Promise<void> {
  return endAsRoot(tree)?.then(() => endOwn(tree)) ?? endOwn(tree);
}

function endOwn(tree: Tree): Promise<void> {
  return new Promise((done) => {
    endings.add({ tree, sessions: new Set([tree.pid]), told: new Set(), since: performance.now(), done });
    if (endings.size === 1) watching = watch();
  });
}

/** Resolves when no tree is being ended any more. */
export const whenTreesEnded = (): Promise<void> => whenRootIsDone().then(() => watching);
