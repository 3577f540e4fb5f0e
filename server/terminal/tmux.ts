// Persistent terminals: the program runs under its own tmux server, which outlives this one.
import type { Program } from '../sandbox/launch.ts';
import { MARKER_VARIABLE } from '../sandbox/process-tree.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';

/** tmux is to be invisible: no keys, no status line, and no alternate screen, so that lines scroll back as usual. */
const OPTIONS = [
  ['status', 'off'],
  ['prefix', 'None'],
  ['escape-time', '10'],
  // It uses `clear` only as it comes and goes, which would wipe the last screen.
  ['terminal-overrides', '*:smcup@:rmcup@:indn@:Tc:clear=\\E[999H'],
  ['set-titles', 'on'],
  ['set-titles-string', '#{?#{==:#T,#H},,#T}'],
  ['set-clipboard', 'on'],
  ['focus-events', 'on'],
  ['remain-on-exit', 'on'],
  ['remain-on-exit-format', ''],
];
const DETACH = 'detach-client -E true';
// Built with utempter, as Debian's is, tmux can miss its program's SIGCHLD, and then never reports the end.
// Any other child that ends makes it look again. This alias repeats itself on tmux's own timer, while a client is there.
const WATCH = 'watch-pane';
const WATCH_ALIAS = `${WATCH}=run -b -d 0.5 -C ${WATCH} ; if -F '#{pane_dead}' 'run true'`;

// A new session first scrolls an earlier run's screen out of its way. The client draws through its input, and its
// output is only a farewell. It may leave before it has drawn all, and knows no exit code: the dead pane has both.
// With echo on, answers to its queries would show once it has left. The pane stays until `end`, since after a
// crash of the server nobody reads this.
const CLIENT = `socket=$1; shift
t() { tmux -u -f /dev/null -L "$socket" "$@"; }
stty -echo
[ "$1" = attach ] || { size=$(stty size); printf "%$((\${size% *} - 1))s" '' | tr ' ' '\\n'; }
t "$@" >/dev/null || exit
set -- $(t display -p '#{pane_dead} #{?pane_dead_signal,#{e|+:128,#{pane_dead_signal}},#{pane_dead_status}}')
[ "$1" = 1 ] || exit 129
printf '\\033[H\\033[J%s\\n' "$(t capture-pane -ep)"; exit "\${2:-0}"`;

// The program gets a marker of its own, so that it is not taken for an orphan, and may run a tmux of the user's.
// tmux drops what it has not read when a pane's process ends, so this one stays until tmux has answered a last query.
const INSIDE = `unset TMUX TMUX_PANE; export ${MARKER_VARIABLE}="$1"; shift
trap : INT QUIT; (exec "$@"); trap "exit $?" EXIT
exec 2>/dev/null; stty -icanon -echo min 0 time 20 && printf '\\033[5n' && dd count=1 >/dev/null`;

// biome-ignore lint/suspicious/noControlCharactersInRegex: an answer begins with ESC
const DEVICE_ATTRIBUTES = /\x1b\[[>?][\d;]*c/g;

/** tmux asks for these as it attaches, and types an answer that comes late into the program. It needs none. */
export const withoutDeviceAttributes = (replies: Uint8Array): Uint8Array =>
  Buffer.from(Buffer.from(replies).toString('latin1').replace(DEVICE_ATTRIBUTES, ''), 'latin1');

export class TmuxSession {
  private readonly socket: string;
  private readonly marker: string;

  constructor(
    private readonly sandbox: Sandbox,
    terminalId: string,
  ) {
    this.socket = `sandterm-${terminalId}`;
    this.marker = `kept.${terminalId}.`;
  }

  create({ argv, cwd, env }: Program): Program {
    // To tmux, a final semicolon ends the command.
    const literal = argv.map((argument) => argument.replace(/;$/, '\\;'));
    const commands = [
      ['start-server'],
      ...OPTIONS.map((option) => ['set', '-gq', ...option]),
      ['set-hook', '-g', 'pane-died', DETACH],
      ['set', '-s', 'command-alias[100]', WATCH_ALIAS],
      ['new-session', '--', 'sh', '-c', INSIDE, 'sh', this.marker, ...literal],
      ['run', '-bC', WATCH],
    ];
    return { ...this.client(commands), cwd, env, needs: ['tmux', argv[0] ?? ''] };
  }

  attach(): Program {
    return this.client([
      ['attach', '-d'],
      ['run', '-bC', WATCH],
      ['if', '-F', '#{!=:#{pane_dead_status}#{pane_dead_signal},}', DETACH],
    ]);
  }

  async exists(): Promise<boolean> {
    return (await this.run('has-session')).code === 0;
  }

  /** The pid of the shell that holds the program, while that runs. */
  async pid(): Promise<number | undefined> {
    const { stdout } = await this.run('display', '-p', '#{?pane_dead,,#{pane_pid}}');
    return Number(stdout) || undefined;
  }

  async end(): Promise<void> {
    if (this.sandbox.state !== 'running') return;
    const pid = await this.pid();
    await this.run('kill-server');
    await this.sandbox.endTree({ marker: this.marker, pid });
  }

  private run(...command: string[]) {
    return this.sandbox.run({ argv: ['tmux', '-L', this.socket, ...command] });
  }

  private client(commands: string[][]): Program {
    return {
      argv: ['sh', '-c', CLIENT, 'sh', this.socket, ...commands.flatMap((command) => [';', ...command]).slice(1)],
    };
  }
}
