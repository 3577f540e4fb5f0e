// Persistent terminals where there is no supervisor: the program runs under a tmux server of its own.
import { once } from 'node:events';
import type { Size } from '../protocol/terminal.ts';
import type { Program } from '../sandbox/launch.ts';
import type { PtyProcess } from '../sandbox/process.ts';
import { KEPT_PREFIX } from '../sandbox/process-tree.ts';
import { type RunningSandbox, TERMINAL_ENV } from '../sandbox/running.ts';
import { loadScript } from '../sandbox/scripts.ts';

const CLIENT = loadScript(import.meta.url, 'tmux-client.sh');
const INSIDE = loadScript(import.meta.url, 'tmux-inside.sh');

/** The session's name says that its program has ended: see tmux-inside.sh. */
const LEAVE = "detach-client -s '$0'";
/** Ends the modes of the screen that was saved last, and empties it. */
const RESET = '\x18\x1b[?1049l\x1b[!p\x1b[H\x1b[J';
const ERASE_SCROLLBACK = '\x1b[3J';

/** As little of tmux as can be: no bar, no keys of its own, no alternate screen, and it leaves with the program. */
const UNSEEN = [
  ['set', '-g', 'status', 'off'],
  ['set', '-g', 'prefix', 'None'],
  ['set', '-g', 'set-titles', 'on'],
  ['set', '-g', 'set-titles-string', '#{?#{==:#T,#H},,#T}'],
  ['set', '-g', 'window-size', 'latest'],
  ['set', '-s', 'escape-time', '0'],
  ['set', '-s', 'set-clipboard', 'on'],
  // A client clears the screen only as it comes and goes, which would lose the last screen.
  ['set', '-s', 'terminal-overrides', '*:Tc:smcup@:rmcup@:indn@:E3@:clear=\\E[999H'],
  ['set-hook', '-g', 'session-renamed', LEAVE],
];
/** A program that ended while no client was there. */
const LEAVE_IF_EXITED = ['if', '-F', '#{m:exited-*,#{session_name}}', LEAVE];

export class TmuxSession {
  private readonly socketOption: string;
  private readonly socketPath?: string;
  private readonly marker: string;

  constructor(
    private readonly sandbox: RunningSandbox,
    terminalId: string,
  ) {
    const name = `sandterm-${terminalId}`;
    // People empty /tmp, where tmux would keep it. Every container has /dev/shm, but not every host.
    this.socketPath = sandbox.isolated ? `/dev/shm/${name}` : undefined;
    this.socketOption = this.socketPath ? `-S${this.socketPath}` : `-L${name}`;
    this.marker = `${KEPT_PREFIX}${terminalId}.`;
  }

  create({ argv, cwd, env: own, needs = argv.slice(0, 1) }: Program, size: Size): Promise<PtyProcess> {
    const env = { ...TERMINAL_ENV, ...own };
    // To tmux, a final semicolon ends the command.
    const literal = argv.map((argument) => argument.replace(/;$/, '\\;'));
    const client = this.client([
      ['start-server'],
      ['set', '-g', 'default-terminal', env.TERM],
      ...UNSEEN,
      // A start that was given up may still run, before or after the next. Both must get the one session.
      ['new-session', '-A', '--', 'sh', '-c', INSIDE, 'sh', this.marker, ...literal],
      LEAVE_IF_EXITED,
    ]);
    return this.open({ ...client, cwd, env, needs: ['tmux', ...needs] }, size, '');
  }

  /** Undefined if the session is gone. */
  async attach(size: Size): Promise<PtyProcess | undefined> {
    const said = await this.run('display', '-p', '#{history_size}');
    if (said?.code !== 0) return undefined;
    // A client draws only the screen. What scrolled by while there was none is in tmux's history.
    const history = Number(said.stdout) > 0 && (await this.run('capture-pane', '-epJ', '-S-', '-E-1'))?.stdout;
    const above = history ? `${ERASE_SCROLLBACK}${history.replaceAll('\n', '\r\n')}\x1b[m` : '';
    return this.open(this.client([...UNSEEN, ['attach', '-d'], LEAVE_IF_EXITED]), size, RESET + above);
  }

  /** The pid of the shell that holds the program. */
  async pid(): Promise<number | undefined> {
    return Number((await this.run('display', '-p', '#{pane_pid}'))?.stdout) || undefined;
  }

  async end(): Promise<void> {
    const said = await this.run('display', '-p', '#{pane_pid} #{socket_path}', ';', 'kill-server');
    const [, pid, socketPath = this.socketPath] = /^(\d+) (.+)/.exec(`${said?.stdout}`) ?? [];
    await this.sandbox.endTree({ marker: this.marker, pid: Number(pid) || undefined });
    if (socketPath) await this.sandbox.run({ argv: ['rm', '-f', socketPath] }).catch(() => {});
  }

  /** Its output begins with `first`. That, and all else above the cursor, then scrolls out of tmux's way. */
  private async open(client: Program, size: Size, first: string): Promise<PtyProcess> {
    const process = await this.sandbox.openPty(client, size);
    // tmux throws away what was typed before it first draws.
    if (process.output.readable) await once(process.output, 'readable');
    if (process.output.readableLength > 0) process.output.unshift(Buffer.from(first + '\n'.repeat(size.rows - 1)));
    return process;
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
