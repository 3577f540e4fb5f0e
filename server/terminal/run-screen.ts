// One run's screen. Awake, it is an emulator. Asleep, it is the checkpoint in the store, and wakes when it changes.
import type { Holding } from '../memory/budget.ts';
import type { SandtermError } from '../protocol/errors.ts';
import type { Size } from '../protocol/terminal.ts';
import type { Colors, Emulator, EmulatorOptions, Extent } from './screen/pool.ts';
import type { Screens } from './screens.ts';

/** An ordinary screen takes a tenth of this. For a larger one, a viewer waits for the emulator. */
const MAX_KEPT_BYTES = 64 * 1024;
const BLANK = '\x1bc';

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
  /** `kept` is its repaint without the scrollback. As a string it is on V8's heap, which does not fragment. */
  | { name: 'asleep'; kept?: string; loading?: Promise<Uint8Array> }
  | { name: 'awake'; emulator: Emulator; isDozing?: boolean }
  | { name: 'disposed' };

export class RunScreen {
  readonly userId: string;
  size: Size;
  /** About how much memory its lines hold. */
  weight = 0;
  /** Counts its changes. */
  version = 0;
  /** The version whose whole repaint the store has. It sleeps only on that. */
  storedVersion = 0;
  private state: State;
  private holding: Holding;
  private colors?: Colors;
  private activeAt = 0;

  constructor(
    private readonly screens: Screens,
    private readonly options: RunScreenOptions,
  ) {
    this.userId = options.userId;
    this.size = options.size;
    this.state = { name: options.isResumed ? 'asleep' : 'blank' };
    this.holding = this.hold();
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
    this.setWeight(this.weight);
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
  }

  evict(cause: SandtermError): void {
    this.dispose();
    this.options.onEvicted(cause);
  }

  dispose(): void {
    this.leaveFor({ name: 'disposed' });
  }

  /** The budget's last resort ends the terminal only if dropping the emulator would lose something. */
  private hold(): Holding {
    return this.screens.hold(this.userId, (cause) => {
      const { state } = this;
      const isNeeded = this.version !== this.storedVersion || (state.name === 'awake' && state.emulator.isPainting);
      if (isNeeded) return this.evict(cause);
      this.holding = this.hold();
      this.fallAsleep();
    });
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
    const emulator = screens.openEmulator({
      userId,
      size,
      awaitsRestore: state.name === 'asleep',
      onReply,
      onTitle,
      onDrain,
      onWeight: (bytes) => {
        this.setWeight(bytes);
        screens.keepWithinLimit(userId);
      },
      onFailure: (error) => {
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
      void screens.rebuildInTurn(userId, async () => emulator.restore(await this.load(state)));
    }
    return emulator;
  }

  /** Those who ask together share one read, so none can see a checkpoint that was saved after it woke. */
  private load(asleep: Extract<State, { name: 'asleep' }>): Promise<Uint8Array> {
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
    this.holding.set(bytes + this.backlogBytes);
  }
}
