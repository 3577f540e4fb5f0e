// Ending a program with all that it started. No engine does this: a process outlives its exec.
import { randomBytes } from 'node:crypto';
import type { PipedProcess } from './driver.ts';
import { collect } from './run.ts';

/** Inherited by every descendant, which is how one that left the process session is found. */
export const MARKER_VARIABLE = 'SANDTERM_TREE';
/** Begins the markers of programs that outlive the server, and so are never orphans. */
export const KEPT_PREFIX = 'kept.';

export interface Tree {
  /** A whole marker, or the start of several. */
  marker: string;
  /** The first process, whose id is also that of the process session. */
  pid?: number;
}

// Arguments: process sessions, a marker to spare, and `-e MARKER` pairs. Whole sessions are signalled, since each
// job has its own group. Signals need no fork: where sh gives up for want of pids, the trap still kills.
// A tmux or screen server is spared with all that is inside it: outliving a terminal is what it is for.
const END_TREES = `sessions=" $1 " spared=$2 told=' '; shift 2
session_of() { read -r stat <"$1" && set -- \${stat##*) } && [ "$1" != Z ] && [ "$4" -gt 1 ] && session=$4; }
add_marked() {
  files=$(grep -ls "$@" /proc/[0-9]*/environ)
  [ -z "$files" ] || files=$(grep -Ls -e "$spared" -e TMUX_PANE=% -e 'STY=[0-9]' $files)
  for file in $files; do
    session_of "\${file%environ}stat" || continue
    case $stat in *'(tmux: server)'* | *'(screen)'*) ;; *) sessions="$sessions$session " ;; esac
  done
}
signal() {
  alive=
  for file in /proc/[0-9]*/stat; do
    session_of "$file" || continue
    case $sessions in *" $session "*) alive=1 pid=\${stat%% *} ;; *) continue ;; esac
    case $1$told in HUP*" $pid "*) ;; *) kill -"$1" "$pid"; kill -CONT "$pid"; told="$told$pid " ;; esac
  done
}
exec 2>/dev/null
trap 'signal KILL' EXIT
signal HUP
for how in HUP HUP HUP HUP HUP HUP HUP HUP HUP HUP KILL KILL KILL KILL KILL; do
  add_marked "$@"; signal $how
  [ "$alive" ] || { trap - EXIT; exit 0; }
  sleep 0.1 || sleep 1
done
exit 1`;

/** Markers are `<instance>.<run of the server>.<tree>.`, so that a prefix selects all of one instance or run. */
export class ProcessTrees {
  private readonly instancePrefix: string;
  private readonly runPrefix: string;
  private count = 0;
  private waiting: Tree[] = [];
  private readonly cutOff: Tree[] = [];
  private batch: Promise<unknown> = Promise.resolve();

  constructor(
    instanceId: string,
    private readonly spawn: (argv: string[]) => Promise<PipedProcess>,
  ) {
    this.instancePrefix = `${instanceId}.`;
    this.runPrefix = `${this.instancePrefix}${randomBytes(4).toString('hex')}.`;
  }

  newMarker(): string {
    return `${this.runPrefix}${++this.count}.`;
  }

  /** Trees that end together share one exec. False if any process may be left. */
  end(tree: Tree): Promise<boolean> {
    if (this.waiting.push(tree) === 1) this.batch = this.batch.then(() => this.signal(this.waiting.splice(0)));
    return this.batch as Promise<boolean>;
  }

  /** For a tree that is out of reach. Its pid is dropped: by then it may be another program's. */
  endWithOrphans({ marker }: Tree): void {
    this.cutOff.push({ marker });
  }

  /** Ends what earlier runs of the server, and lost links to the engine, left behind. */
  async endOrphans(): Promise<boolean> {
    await Promise.all(this.cutOff.splice(0).map((tree) => this.end(tree)));
    return this.signal([{ marker: this.instancePrefix }], this.runPrefix);
  }

  private async signal(trees: Tree[], spared = 'none.'): Promise<boolean> {
    const pattern = (marker: string) => `${MARKER_VARIABLE}=${marker.replaceAll('.', '\\.')}`;
    const sessions = trees.flatMap(({ pid }) => pid ?? []).join(' ');
    const markers = trees.flatMap(({ marker }) => ['-e', pattern(marker)]);
    return this.spawn(['sh', '-c', END_TREES, 'sh', sessions, pattern(spared), ...markers])
      .then(collect)
      .then(({ code }) => code === 0)
      .catch(() => false);
  }
}
