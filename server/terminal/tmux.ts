// Persistent terminals: the program runs under its own tmux server, which outlives this one.
import type { Program } from '../sandbox/launch.ts';
import { MARKER_VARIABLE } from '../sandbox/process-tree.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';

/** tmux is to be invisible: no keys, no status line, and no alternate screen, so that lines scroll back as usual. */
const OPTIONS = [
  ['status', 'off'],
  ['prefix', 'None'],
  ['escape-time', '10'],
  ['terminal-overrides', '*:smcup@:rmcup@:indn@:Tc'],
  ['set-titles', 'on'],
  ['set-titles-string', '#{?#{==:#T,#H},,#T}'],
  ['set-clipboard', 'on'],
  ['focus-events', 'on'],
  ['remain-on-exit', 'on'],
  ['remain-on-exit-format', ''],
];
const DETACH = 'detach-client -E true';

// The client clears the screen as it leaves, and knows no exit code: both are fetched from the dead pane.
const CLIENT = `socket=$1; shift
t() { tmux -u -f /dev/null -L "$socket" "$@"; }
t "$@" || exit
set -- $(t display -p '#{pane_dead} #{?pane_dead_signal,#{e|+:128,#{pane_dead_signal}},#{pane_dead_status}}')
[ "$1" = 1 ] || exit 129
printf '%s\\n' "$(t capture-pane -ep)"; t kill-server; exit "\${2:-0}"`;

// The program gets a marker of its own, so that it is not taken for an orphan, and may run a tmux of the user's.
const INSIDE = `unset TMUX TMUX_PANE; export ${MARKER_VARIABLE}="$1"; shift; exec "$@"`;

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
      ['new-session', '--', 'sh', '-c', INSIDE, 'sh', this.marker, ...literal],
    ];
    return { ...this.client(commands), cwd, env, needs: ['tmux', argv[0] ?? ''] };
  }

  attach(): Program {
    return this.client([
      ['attach', '-d'],
      ['if', '-F', '#{pane_dead}', DETACH],
    ]);
  }

  /** The pid of the program inside, or undefined if the session is gone. */
  async pid(): Promise<number | undefined> {
    const { stdout } = await this.sandbox.run({ argv: ['tmux', '-L', this.socket, 'display', '-p', '#{pane_pid}'] });
    return Number(stdout) || undefined;
  }

  async end(): Promise<void> {
    if (this.sandbox.state !== 'running') return;
    const pid = await this.pid();
    await this.sandbox.run({ argv: ['tmux', '-L', this.socket, 'kill-server'] });
    await this.sandbox.endTree({ marker: this.marker, pid });
  }

  private client(commands: string[][]): Program {
    return {
      argv: ['sh', '-c', CLIENT, 'sh', this.socket, ...commands.flatMap((command) => [';', ...command]).slice(1)],
    };
  }
}
