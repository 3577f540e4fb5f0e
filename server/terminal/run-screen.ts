// One run's screen. Awake, it is an emulator. Asleep, it is the checkpoint in the store, and wakes when it changes.
import type { Holding } from '../memory/budget.ts';
import type { SandtermError } from '../protocol/errors.ts';
import type { Size } from '../protocol/terminal.ts';
import type { Colors, Emulator, EmulatorOptions, Extent } from './screen/pool.ts';
import type { Screens } from './screens.ts';

/** An ordinary screen takes a tenth of this. For a larger one, a viewer waits for the emulator. */
const MAX_KEPT_BYTES = 64 * 1024;
const BLANK = '\x1bc';

/** A repaint rejects only if its emulator has failed, which `onFailure` tells, or the server is closing. */
const ignore = () => {};

export interface RunScreenOptions extends Pick<EmulatorOptions, 'size' | 'onReply' | 'onTitle' | 'onDrain'> {
  userId: string;
  terminalId: string;
  /** It carries on from the checkpoint in the store. Otherwise it begins blank. */
  isResumed: boolean;
  onFailure(error: Error): void;
  /** It took more memory than it may, and is disposed of. */
  onEvicted(cause: SandtermError): void;
}

type State =
  | { name: 'blank' }
  /**
   * `kept` is its repaint without the scrollback. As a string it is on V8's heap, which does not fragment.
   * `unstored` is its whole repaint, for as long as the store has only an older one.
   */
  | { name: 'asleep'; kept?: string; loading?: Promise<Uint8Array>; unstored?: Promise<Uint8Array> }
  | { name: 'awake'; emulator: Emulator; isDozing?: boolean }
  | { name: 'disposed' };

export class RunScreen {
  readonly userId: string;
  size: Size;
  /** About how much memory its lines hold. */
  weight = 0;
  /** Counts its changes. */
  version = 0;
  /** The version whose whole repaint the store has. */
  private storedVersion = 0;
  private state: State;
  private lines: Holding;
  private readonly backlog: Holding;
  private colors?: Colors;
  private activeAt = 0;

  constructor(
    private readonly screens: Screens,
    private readonly options: RunScreenOptions,
  ) {
    this.userId = options.userId;
    this.size = options.size;
    this.state = { name: options.isResumed ? 'asleep' : 'blank' };
    this.lines = this.holdLines();
    this.backlog = screens.hold(this.userId);
  }

  get isAsleep(): boolean {
    return this.state.name === 'asleep';
  }

  /** Since it last changed or woke. 0 while output is being parsed. */
  get quietMs(): number {
    return this.backlogBytes > 0 ? 0 : performance.now() - this.activeAt;
  }

  private get backlogBytes(): number {
    return this.state.name === 'awake' ? this.state.emulator.backlogBytes : 0;
  }

  /** After `false`, pause the program until `onDrain`. */
  write(bytes: Uint8Array, offset?: number): boolean {
    const hasRoom = this.change()?.write(bytes, offset) ?? true;
    this.backlog.set(this.backlogBytes);
    return hasRoom;
  }

  /** Ends the batch of writes. */
  flush(): void {
    if (this.state.name === 'awake') this.state.emulator.flush();
  }

  resize(size: Size): void {
    this.change()?.resize(size);
    this.size = size;
  }

  setColors(colors: Colors): void {
    this.colors = colors;
    if (this.state.name === 'awake') this.state.emulator.setColors(colors);
  }

  /** The bytes that bring a viewer to the state after exactly what was written before this call. */
  async repaint(extent: Extent): Promise<Uint8Array> {
    const { state } = this;
    if (state.name === 'asleep' && extent === 'all') return this.load(state);
    if (state.name === 'asleep' && state.kept) return Buffer.from(state.kept, 'latin1');
    const emulator = this.wake();
    if (!emulator) throw new Error('The screen was disposed');
    return emulator.repaint(extent);
  }

  /** The store has the whole repaint of this version. */
  noteStored(version: number): void {
    this.storedVersion = version;
    if (this.state.name === 'asleep' && this.state.unstored && version === this.version) this.fallAsleep();
  }

  /** Lets go of the emulator, unless the store lacks a change or something happens meanwhile. */
  async sleep(): Promise<void> {
    const { state, version } = this;
    if (state.name !== 'awake' || state.isDozing || version !== this.storedVersion) return;
    state.isDozing = true;
    const screen = await state.emulator.repaint('screen').catch(() => undefined);
    state.isDozing = false;
    if (!screen || this.state !== state || this.version !== version || state.emulator.isPainting) return;
    const kept = screen.length <= MAX_KEPT_BYTES ? Buffer.from(screen).toString('latin1') : undefined;
    this.fallAsleep(kept);
    this.screens.compress(this.options.terminalId);
  }

  evict(cause: SandtermError): void {
    this.dispose();
    this.options.onEvicted(cause);
  }

  dispose(): void {
    this.leaveFor({ name: 'disposed' });
  }

  private holdLines(): Holding {
    return this.screens.hold(this.userId, () => {
      this.lines = this.holdLines();
      this.sleepNow();
    });
  }

  /** The budget's last resort. The emulator paints the screen as its last act, and later output waits for the next. */
  private sleepNow(): void {
    const { state } = this;
    if (state.name !== 'awake') return;
    const { emulator } = state;
    if (this.version === this.storedVersion && !emulator.isPainting) return this.fallAsleep();
    const unstored = emulator.repaint('all').finally(() => emulator.dispose());
    const asleep: State = { name: 'asleep', unstored };
    this.state = asleep;
    this.setWeight(0);
    this.screens.noteLetGo(this, unstored);
    unstored.then(({ length }) => this.state === asleep && this.setWeight(length), ignore);
  }

  private fallAsleep(kept?: string): void {
    this.leaveFor({ name: 'asleep', kept }, kept?.length);
    this.screens.log.debug({ terminal: this.options.terminalId }, 'a screen sleeps');
  }

  private change(): Emulator | undefined {
    this.version++;
    this.activeAt = performance.now();
    return this.wake();
  }

  private wake(): Emulator | undefined {
    const { state, screens, options, userId, size } = this;
    if (state.name === 'awake') return state.emulator;
    if (state.name === 'disposed') return undefined;
    const { onReply, onTitle, onDrain } = options;
    const isCurrent = () => this.state.name === 'awake' && this.state.emulator === emulator;
    const emulator: Emulator = screens.openEmulator({
      userId,
      size,
      awaitsRestore: state.name === 'asleep',
      onReply,
      onTitle,
      onDrain,
      onWeight: (bytes) => {
        if (!isCurrent()) return;
        this.setWeight(bytes);
        screens.keepWithinLimit(userId);
      },
      onFailure: (error) => {
        if (this.state.name === 'disposed') return;
        this.dispose();
        options.onFailure(error);
      },
    });
    if (this.colors) emulator.setColors(this.colors);
    this.state = { name: 'awake', emulator };
    this.activeAt = performance.now();
    screens.noteAwake(this);
    if (state.name === 'asleep') {
      screens.log.debug({ terminal: options.terminalId }, 'a screen wakes');
      screens.rebuildInTurn(userId, async () => emulator.restore(await this.load(state))).catch(ignore);
    }
    return emulator;
  }

  /** Those who ask together share one read, so none can see a checkpoint that was saved after it woke. */
  private load(asleep: Extract<State, { name: 'asleep' }>): Promise<Uint8Array> {
    if (asleep.unstored) return asleep.unstored;
    asleep.loading ??= this.screens.load(this.options.terminalId).then((saved) => {
      asleep.loading = undefined;
      // A file that was deleted or damaged costs the scrollback, and not the terminal.
      return saved?.bytes ?? Buffer.from(asleep.kept ?? BLANK, 'latin1');
    });
    return asleep.loading;
  }

  private leaveFor(state: State, weight = 0): void {
    if (this.state.name === 'awake') this.state.emulator.dispose();
    this.state = state;
    this.setWeight(weight);
    this.screens.noteLetGo(this);
  }

  private setWeight(bytes: number): void {
    this.weight = bytes;
    this.lines.set(bytes);
    this.backlog.set(this.backlogBytes);
  }
}
