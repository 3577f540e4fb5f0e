// Persistent terminals: the program runs under its own tmux server, which outlives this one.
import type { Size } from '../../protocol/terminal.ts';
import type { OnProgress } from '../../sandbox/driver.ts';
import type { Program } from '../../sandbox/launch.ts';
import { KEPT_PREFIX, MARKER_VARIABLE } from '../../sandbox/process-tree.ts';
import { type Sandbox, TERMINAL_ENV } from '../../sandbox/sandbox.ts';
import { ControlClient, EXITED } from './control-client.ts';

// tmux holds the program back for a client that cannot write, so when this server dies the second cat reads on.
const CLIENT = `socket=$1; shift
t() { tmux -u -f /dev/null "$socket" "$@"; }
t -C "$@" | { cat; cat >/dev/null; }
name=$(t display -p '#{session_name}')
case $name in ${EXITED}*) exit "\${name#${EXITED}}" ;; *) exit 129 ;; esac`;

// The program gets a marker of its own, so that it is not taken for an orphan, and may run a tmux of the user's.
// tmux drops what it has not passed on when a pane's process ends, so this one stays until the session is ended.
// It puts the exit code in the session's name, once the answer to a last query shows that tmux has read all output.
const INSIDE = `marker=$1; shift
trap : INT QUIT TERM
(unset TMUX TMUX_PANE TERM_PROGRAM TERM_PROGRAM_VERSION; export ${MARKER_VARIABLE}="$marker"; exec "$@"); code=$?
exec 2>/dev/null
stty -icanon -echo -isig min 0 time 20 && while printf '\\033[5n'; do dd count=1 | grep -q 0n && break; done
exec tmux rename-session ${EXITED}$code \\; wait-for end`;

export class TmuxSession {
  private readonly socketOption: string;
  private readonly marker: string;

  constructor(
    private readonly sandbox: Sandbox,
    terminalId: string,
    private readonly scrollback: number,
  ) {
    const name = `sandterm-${terminalId}`;
    // People empty /tmp, where tmux would keep it. Every container has /dev/shm, but not every host.
    this.socketOption = sandbox.isolated ? `-S/dev/shm/${name}` : `-L${name}`;
    this.marker = `${KEPT_PREFIX}${terminalId}.`;
  }

  async create({ argv, cwd, env: own }: Program, size: Size, onProgress: OnProgress): Promise<ControlClient> {
    const env = { ...TERMINAL_ENV, ...own };
    // To tmux, a final semicolon ends the command.
    const literal = argv.map((argument) => argument.replace(/;$/, '\\;'));
    const inside = ['sh', '-c', INSIDE, 'sh', this.marker, ...literal];
    const client = this.client([
      ['start-server'],
      ['set', '-g', 'default-terminal', env.TERM],
      // A full history loses a tenth at once.
      ['set', '-g', 'history-limit', `${Math.ceil(this.scrollback / 0.9)}`],
      ['new-session', '-x', `${size.cols}`, '-y', `${size.rows}`, '--', ...inside],
    ]);
    const process = await this.sandbox.spawn({ ...client, cwd, env, needs: ['tmux', argv[0] ?? ''] }, onProgress);
    return new ControlClient(process, size, { isResumed: false });
  }

  async attach(size: Size): Promise<ControlClient> {
    return new ControlClient(await this.sandbox.spawn(this.client([['attach', '-d']])), size, { isResumed: true });
  }

  async exists(): Promise<boolean> {
    return this.sandbox.state === 'running' && (await this.run('has-session')).code === 0;
  }

  /** The pid of the shell that holds the program. */
  async pid(): Promise<number | undefined> {
    return Number((await this.run('display', '-p', '#{pane_pid}')).stdout) || undefined;
  }

  async end(): Promise<void> {
    if (this.sandbox.state !== 'running') return;
    const { stdout } = await this.run('display', '-p', '#{pane_pid} #{socket_path}', ';', 'kill-server');
    const [, pid, socketPath] = /^(\d+) (.+)/.exec(`${stdout}`) ?? [];
    await this.sandbox.endTree({ marker: this.marker, pid: Number(pid) || undefined });
    if (socketPath && this.sandbox.state === 'running') await this.sandbox.run({ argv: ['rm', '-f', socketPath] });
  }

  private run(...command: string[]) {
    return this.sandbox.run({ argv: ['tmux', this.socketOption, ...command] });
  }

  private client(commands: string[][]): Program {
    return {
      argv: ['sh', '-c', CLIENT, 'sh', this.socketOption, ...commands.flatMap((command) => [';', ...command]).slice(1)],
    };
  }
}
