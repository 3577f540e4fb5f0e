// Persistent terminals where there is no supervisor: the program runs under a tmux server of its own.
import type { Size } from '../protocol/terminal.ts';
import type { Program } from '../sandbox/launch.ts';
import type { PtyProcess } from '../sandbox/process.ts';
import { KEPT_PREFIX } from '../sandbox/process-tree.ts';
import { type RunningSandbox, TERMINAL_ENV } from '../sandbox/running.ts';
import { loadScript } from '../sandbox/scripts.ts';

const CLIENT = loadScript(import.meta.url, 'tmux-client.sh');
const INSIDE = loadScript(import.meta.url, 'tmux-inside.sh');

/** As little of tmux as can be: no bar, no keys of its own, no alternate screen, and it leaves with the program. */
const UNSEEN = [
  ['set', '-g', 'status', 'off'],
  ['set', '-g', 'prefix', 'None'],
  ['set', '-g', 'set-titles', 'on'],
  ['set', '-g', 'set-titles-string', '#{?#{==:#T,#H},,#T}'],
  ['set', '-g', 'window-size', 'latest'],
  ['set', '-s', 'escape-time', '0'],
  ['set', '-s', 'set-clipboard', 'on'],
  ['set', '-s', 'terminal-overrides', '*:Tc:smcup@:rmcup@:indn@:E3@'],
  ['set-hook', '-g', 'session-renamed', 'run-shell -d 0.2 ; detach-client'],
];
/** A program that ended while no client was there. */
const LEAVE_IF_EXITED = ['if', '-F', '#{m:exited-*,#{session_name}}', 'run-shell -d 0.2 ; detach-client'];

export class TmuxSession {
  private readonly socketOption: string;
  private readonly marker: string;

  constructor(
    private readonly sandbox: RunningSandbox,
    terminalId: string,
  ) {
    const name = `sandterm-${terminalId}`;
    // People empty /tmp, where tmux would keep it. Every container has /dev/shm, but not every host.
    this.socketOption = sandbox.isolated ? `-S/dev/shm/${name}` : `-L${name}`;
    this.marker = `${KEPT_PREFIX}${terminalId}.`;
  }

  create({ argv, cwd, env: own }: Program, size: Size): Promise<PtyProcess> {
    const env = { ...TERMINAL_ENV, ...own };
    // To tmux, a final semicolon ends the command.
    const literal = argv.map((argument) => argument.replace(/;$/, '\\;'));
    const client = this.client([
      ['start-server'],
      ['set', '-g', 'default-terminal', env.TERM],
      ...UNSEEN,
      ['new-session', '--', 'sh', '-c', INSIDE, 'sh', this.marker, ...literal],
    ]);
    return this.sandbox.openPty({ ...client, cwd, env, needs: ['tmux', argv[0] ?? ''] }, size);
  }

  /** Undefined if the session is gone. */
  async attach(size: Size): Promise<PtyProcess | undefined> {
    if ((await this.run('has-session'))?.code !== 0) return undefined;
    return this.sandbox.openPty(this.client([...UNSEEN, ['attach', '-d'], LEAVE_IF_EXITED]), size);
  }

  /** The pid of the shell that holds the program. */
  async pid(): Promise<number | undefined> {
    return Number((await this.run('display', '-p', '#{pane_pid}'))?.stdout) || undefined;
  }

  async end(): Promise<void> {
    const said = await this.run('display', '-p', '#{pane_pid} #{socket_path}', ';', 'kill-server');
    const [, pid, socketPath] = /^(\d+) (.+)/.exec(`${said?.stdout}`) ?? [];
    await this.sandbox.endTree({ marker: this.marker, pid: Number(pid) || undefined });
    if (socketPath) await this.sandbox.run({ argv: ['rm', '-f', socketPath] }).catch(() => {});
  }

  /** Undefined if there is no tmux, or no sandbox any more. */
  private run(...command: string[]) {
    return this.sandbox.run({ argv: ['tmux', this.socketOption, ...command] }).catch(() => undefined);
  }

  private client(commands: string[][]): Program {
    return {
      argv: ['sh', '-c', CLIENT, 'sh', this.socketOption, ...commands.flatMap((command) => [';', ...command]).slice(1)],
    };
  }
}
