// Every user's terminals: starting, finding, ending, and carrying them over a restart.
import { EventEmitter } from 'node:events';
import type { Logger } from 'pino';
import { newId } from '../auth/secrets.ts';
import type { Config } from '../config/schema.ts';
import type { MemoryBudget } from '../memory/budget.ts';
import { SandtermError } from '../protocol/errors.ts';
import type { Peer } from '../protocol/socket.ts';
import type { Size } from '../protocol/terminal.ts';
import { KeyedQueues } from '../queues.ts';
import type { Recordings } from '../recordings/recordings.ts';
import { Tap } from '../recordings/tap.ts';
import type { Sandboxes } from '../sandbox/sandboxes.ts';
import type { TerminalContext } from './context.ts';
import { exitOf, serverStopped } from './endings.ts';
import { Foreground } from './foreground.ts';
import type { Floods } from './pacer.ts';
import { PlainTerminal } from './plain.ts';
import type { Launch, Profiles } from './profiles.ts';
import { Screens } from './screens.ts';
import type { TerminalRecord, TerminalStore } from './store.ts';
import { Terminal } from './terminal.ts';

/** For each user. Hundreds can be closed together, and thousands can age out. */
const DELETED_AT_ONCE = 8;

export class Terminals {
  /** Something in the description of a user's terminals, or their order, may have changed. */
  readonly changes = new EventEmitter<{ change: [userId: string] }>();
  private readonly deletions = new KeyedQueues(DELETED_AT_ONCE);
  private readonly byId = new Map<string, Terminal>();
  private readonly byUser = new Map<string, Set<Terminal>>();
  private readonly plain = new Map<PlainTerminal, string>();
  private readonly floods = new Map<string, Floods>();
  private readonly context: TerminalContext;

  constructor(
    private readonly config: Config,
    private readonly sandboxes: Sandboxes,
    readonly profiles: Profiles,
    recordings: Recordings,
    store: TerminalStore,
    memory: MemoryBudget,
    log: Logger,
  ) {
    this.context = {
      screens: new Screens(config, store, memory, log),
      store,
      memory,
      recordings,
      lastKey: { at: 0 },
      floodsOf: (userId) => this.floodsOf(userId),
      onChange: (userId) => this.changes.emit('change', userId),
      log,
    };
    sandboxes.changes.on('trouble', (userId, { code, message }) => {
      for (const terminal of this.list(userId)) {
        const frame = terminal.foreground
          ? ({ type: 'error', code, message } as const)
          : ({ type: 'status', message } as const);
        terminal.audience.tell(frame);
      }
    });
    sandboxes.changes.on('memory-kill', (userId) => {
      // Its shell will just have said "Killed".
      const [likeliest] = this.list(userId)
        .filter(({ hasExited }) => !hasExited)
        .sort((a, b) => b.lastOutputAt - a.lastOutputAt);
      const message = 'The sandbox ran out of memory, and a program in it was killed.';
      likeliest?.audience.tell({ type: 'error', code: 'OUT_OF_MEMORY', message });
    });
  }

  /** Takes over from the server before. Call it before any sandbox is adopted, which ends unclaimed programs. */
  restore(records: TerminalRecord[]): void {
    const running = records.filter(({ exit, program, persist }) => !exit && (program || persist));
    this.context.recordings.restore(new Set(running.map(({ id }) => id)));
    for (const record of records) {
      const terminal = this.add(record);
      void terminal.leftJobs.follow();
      if (record.exit) continue;
      if (record.program || record.persist) terminal.resume(this.profiles.retake(record.userId, record.profile));
      else
        void this.context.store.trySave(
          Object.assign(record, { exit: exitOf({ code: null, cause: serverStopped() }) }),
        );
    }
  }

  /** In the order that the user gave them. */
  list(userId: string): Terminal[] {
    const own = [...(this.byUser.get(userId) ?? [])];
    return own.sort((a, b) => a.record.position - b.record.position);
  }

  /** Another user's terminal is as unknown as one that never was. */
  get(userId: string, id: string): Terminal {
    const terminal = this.byId.get(id);
    if (terminal?.record.userId === userId) return terminal;
    throw new SandtermError(
      'TERMINAL_NOT_FOUND',
      'There is no such terminal. It may have been closed, or ended long ago.',
    );
  }

  countRunning(userId?: string): number {
    let count = 0;
    for (const { hasExited } of userId ? (this.byUser.get(userId) ?? []) : this.byId.values()) if (!hasExited) count++;
    for (const owner of this.plain.values()) if (!userId || owner === userId) count++;
    return count;
  }

  /** Its id is reserved at once. The program starts after `sized`, and viewers are told if it cannot. */
  create(userId: string, profile = this.profiles.defaultNameOf(userId), sized?: Promise<void>): Terminal {
    this.checkRoom(userId);
    const createdAt = Date.now();
    const terminal = this.add({
      id: newId(),
      userId,
      profile,
      name: null,
      persist: false,
      program: null,
      leftBy: [],
      createdAt,
      position: createdAt,
    });
    const resolveLaunch = () => Promise.resolve(sized).then(() => this.profiles.resolve(userId, profile));
    // It may have been named or shared while it started, and so be saved already.
    terminal.start(resolveLaunch).catch(() => this.delete(terminal));
    return terminal;
  }

  /** Runs an exited terminal's profile again, below its last screen. */
  async restart(terminal: Terminal): Promise<void> {
    const { userId, profile } = terminal.record;
    this.checkRoom(userId);
    await terminal.start(() => this.profiles.resolve(userId, profile));
  }

  async rename(terminal: Terminal, name: string | null): Promise<void> {
    await this.context.store.rename(terminal.record, name);
    this.changes.emit('change', terminal.record.userId);
  }

  /** Those named come first. An unknown id is passed over: that terminal may have just been closed. */
  async reorder(userId: string, ids: string[]): Promise<void> {
    const place = ({ id }: TerminalRecord) => (ids.includes(id) ? ids.indexOf(id) : ids.length);
    const records = this.list(userId).map(({ record }) => record);
    records.sort((a, b) => place(a) - place(b));
    await this.context.store.reorder(records);
    this.changes.emit('change', userId);
  }

  /** Brings the `foreground` of a user's terminals up to date. */
  async readForegrounds(userId: string): Promise<void> {
    const stale = this.list(userId).flatMap(({ foreground }) => (foreground?.isStale ? foreground : []));
    const { running } = this.sandboxes.of(userId);
    if (stale.length === 0 || !running) return;
    await Foreground.read(running, stale);
    this.changes.emit('change', userId);
  }

  /** Ends it and forgets it, with its screen and its share links. */
  delete(terminal: Terminal, isDue = () => true): Promise<void> {
    return this.deletions.add(terminal.record.userId, async () => {
      if (isDue()) await this.forget(terminal);
    });
  }

  /** The plain protocol, whose terminal is not listed and ends with its socket. */
  async runPlain(peer: Peer, userId: string, onStarted: () => void, profile?: string, size?: Size): Promise<void> {
    this.checkRoom(userId);
    const terminal = new PlainTerminal(peer, this.sandboxes.of(userId), size);
    this.plain.set(terminal, userId);
    this.changes.emit('change', userId);
    const tapFor = ({ name }: Launch) =>
      new Tap(this.context.recordings, { terminalId: newId(), userId, profile: name });
    await terminal.run(this.profiles.resolve(userId, profile), onStarted, tapFor).finally(() => {
      this.plain.delete(terminal);
      this.changes.emit('change', userId);
    });
  }

  /** Forgets exited terminals that are too old, and each user's oldest past the limit. Jobs keep one from ageing. */
  async prune(): Promise<void> {
    const exitedAt = ({ record }: Terminal) => record.exit?.at ?? 0;
    const exited = [...this.byId.values()].filter(({ hasExited }) => hasExited);
    const hasJobs = ({ record }: Terminal) => record.leftBy.length > 0;
    const keptByUser = new Map<string, number>();
    const stale = exited
      .sort((a, b) => Number(hasJobs(b)) - Number(hasJobs(a)) || exitedAt(b) - exitedAt(a))
      .filter((terminal) => {
        const kept = keptByUser.get(terminal.record.userId) ?? 0;
        keptByUser.set(terminal.record.userId, kept + 1);
        const isOld = Date.now() - exitedAt(terminal) > this.config.terminals.keepExited;
        return (isOld && !hasJobs(terminal)) || kept >= this.config.limits.terminalsPerUser;
      });
    // One may have been started again while it waited.
    await Promise.all(stale.map((terminal) => this.delete(terminal, () => terminal.hasExited)));
  }

  /** Tells the viewers of each terminal whether a full disk keeps it from being saved. */
  warnOfUnsaved(): void {
    for (const { record, audience } of this.byId.values())
      for (const viewer of audience.viewers) viewer.noteUnsaved(this.context.store.owes(record));
  }

  /** Once the sandboxes have ended their programs or let go of them: waits until every last screen is saved. */
  async close(keepPrograms = false): Promise<void> {
    await Promise.all([...this.byId.values()].map((terminal) => terminal.leave(keepPrograms)));
    await this.context.recordings.close();
    await this.context.screens.close();
  }

  private async forget(terminal: Terminal): Promise<void> {
    const { id, userId } = terminal.record;
    const own = this.byUser.get(userId);
    this.byId.delete(id);
    if (own?.delete(terminal) && own.size === 0) this.byUser.delete(userId);
    this.changes.emit('change', userId);
    await terminal.discard();
    await this.context.store.delete(terminal.record);
  }

  private add(record: TerminalRecord): Terminal {
    const terminal = new Terminal(record, this.sandboxes.of(record.userId), this.context);
    this.byId.set(record.id, terminal);
    this.byUser.set(record.userId, (this.byUser.get(record.userId) ?? new Set<Terminal>()).add(terminal));
    return terminal;
  }

  private floodsOf(userId: string): Floods {
    const floods = this.floods.get(userId) ?? { waiting: 0 };
    this.floods.set(userId, floods);
    return floods;
  }

  private checkRoom(userId: string): void {
    this.context.memory.check(userId);
    const limit = this.config.limits.terminalsPerUser;
    if (this.countRunning(userId) < limit) return;
    throw new SandtermError(
      'LIMIT_REACHED',
      `You have ${limit} terminals running, which is the limit. Close one first.`,
    );
  }
}
