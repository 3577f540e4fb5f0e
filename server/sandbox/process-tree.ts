// Ending a program with all that it started. No engine does this: a process outlives its exec.
import { randomBytes } from 'node:crypto';
import { MARKER_VARIABLE, SUDOERS_FILE, type Tree } from '../../supervisor/protocol.ts';
import type { PipedProcess } from './driver.ts';
import { collect } from './run.ts';
import { loadScript } from './scripts.ts';

/** Begins the markers of programs under tmux, which outlive the server and so are never orphans. */
export const KEPT_PREFIX = 'kept.';

const END_TREES = loadScript(import.meta.url, 'end-trees.sh');
const ALSO_AS_ROOT = ['sh', '-c', loadScript(import.meta.url, 'also-as-root.sh'), 'sh', SUDOERS_FILE];

/** The markers of execs: `<instance>.<run of the server>.<tree>.`, so that a prefix selects an instance or a run. */
export class Markers {
  /** What earlier runs of the server left behind. */
  readonly orphans: Required<Pick<Tree, 'marker' | 'spared'>>;
  private count = 0;

  constructor(instanceId: string) {
    this.orphans = { marker: `${instanceId}.`, spared: `${instanceId}.${randomBytes(4).toString('hex')}.` };
  }

  next(): string {
    return `${this.orphans.spared}${++this.count}.`;
  }
}

/** Ends trees by exec, for a sandbox that has no supervisor. */
export class TreeEnder {
  private waiting: Tree[] = [];
  private batch: Promise<boolean> = Promise.resolve(true);

  constructor(private readonly spawn: (argv: string[]) => Promise<PipedProcess>) {}

  /** Trees that end together share one exec. False if any process may be left. */
  end(tree: Tree): Promise<boolean> {
    if (tree.spared) return this.signal([tree], tree.spared);
    if (this.waiting.push(tree) === 1) this.batch = this.batch.then(() => this.signal(this.waiting.splice(0)));
    return this.batch;
  }

  private async signal(trees: Tree[], spared = 'none.'): Promise<boolean> {
    const pattern = (marker: string) => `${MARKER_VARIABLE}=${marker.replaceAll('.', '\\.')}`;
    const sessions = trees.flatMap(({ pid }) => pid ?? []).join(' ');
    const markers = trees.flatMap(({ marker }) => ['-e', pattern(marker)]);
    return this.spawn([...ALSO_AS_ROOT, 'sh', '-c', END_TREES, 'sh', sessions, pattern(spared), ...markers])
      .then(collect)
      .then(({ code }) => code === 0)
      .catch(() => false);
  }
}
