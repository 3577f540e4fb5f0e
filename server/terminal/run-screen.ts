// One run's screen. Awake, it is an emulator. Asleep, it is the checkpoint in the store, and wakes when it must.
import type { Holding } from '../memory/budget.ts';
import type { SandtermError } from '../protocol/errors.ts';
import type { Size } from '../protocol/terminal.ts';
import { takesInertOutput } from './inert-output.ts';
import type { Colors, Emulator, EmulatorOptions, Extent } from './screen/pool.ts';
import type { Resumption } from './screen-file.ts';
import type { Screens } from './screens.ts';
import { SleepingScreen } from './sleeping-screen.ts';

/** A repaint rejects only if its emulator has failed, which `onFailure` tells, or the server is closing. */
const ignore = () => {};

export interface RunScreenOptions extends Pick<EmulatorOptions, 'size' | 'onReply' | 'onTitle' | 'onDrain'> {
  userId: string;
  terminalId: string;
  /** It carries on from the checkpoint in the store. Otherwise it begins blank. */
  resumed?: Resumption;
  onFailure(error: Error): void;
  /** It took more memory than it may, and is disposed of. */
  onEvicted(cause: SandtermError): void;
}

type State =
  | { name: 'blank' }
  /** `unstoredBytes` is the size of its repaint, for as long as the store has only an older one. */
  | { name: 'asleep'; screen: SleepingScreen; unstoredBytes?: number }
  | { name: 'awake'; emulator: Emulator; isDozing?: boolean }
  | { name: 'disposed' };

export class RunScreen {
  readonly userId: string;
  size: Size;
  /** About how much memory its emulator's lines hold. */
  weight = 0;
  /** Counts its changes. */
  version = 0;
  /** Of the whole repaint that the store has. */
  private stored: { version: number; takesInertOutput: boolean };
  private state: State;
  private lines: Holding;
  /** What sleeping would not free. */
  private readonly rest: Holding;
  private colors?: Colors;
  private activeAt = 0;
  private onWoken?: () => void;

  constructor(
    private readonly screens: Screens,
    private readonly options: RunScreenOptions,
  ) {
    this.userId = options.userId;
    this.size = options.size;
    this.stored = { version: 0, takesInertOutput: options.resumed?.takesInertOutput ?? false };
    this.state = options.resumed ? this.asleepInStore() : { name: 'blank' };
    this.lines = this.holdLines();
    this.rest = screens.memory.hold(this.userId);
  }

  get isAsleep(): boolean {
    return this.state.name === 'asleep';
  }

  /** The least that it can paint without waking. */
  get readyExtent(): Extent {
    return this.state.name === 'asleep' && !this.state.screen.hasVisible ? 'all' : 'screen';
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
    this.noteChange();
    const isAdded = this.state.name === 'asleep' && this.state.screen.add(bytes);
    if (isAdded) this.screens.noteActive(this);
    const hasRoom = isAdded || (this.wake()?.write(bytes, offset) ?? true);
    this.weighRest();
    return hasRoom;
  }

  /** For a blank one. It waits its turn as one that wakes does, since all of a server's terminals can start again together. */
  beginWith(history: Uint8Array): void {
    this.noteChange();
    this.state = { name: 'asleep', screen: new SleepingScreen({ read: async () => history, takesInertOutput: false }) };
    this.wake();
  }

  /** Ends the batch of writes. */
  flush(): void {
    if (this.state.name === 'awake') this.state.emulator.flush();
  }

  resize(size: Size): void {
    this.noteChange();
    this.wake()?.resize(size);
    this.size = size;
  }

  setColors(colors: Colors): void {
    this.colors = colors;
    if (this.state.name === 'awake') this.state.emulator.setColors(colors);
  }

  /** The bytes that bring a viewer to the state after exactly what was written before this call. */
  async repaint(extent: Extent): Promise<Uint8Array> {
    const { state } = this;
    if (state.name === 'asleep' && extent === 'all') return state.screen.repaintAll();
    if (state.name === 'asleep' && state.screen.hasVisible) return state.screen.repaintVisible();
    const emulator = this.wake();
    if (!emulator) throw new Error('The screen was disposed');
    return emulator.repaint(extent);
  }

  /** A screen that sleeps in the store waits its turn to be saved, but only until it wakes. */
  async inTurnToSave<Result>(paint: () => Promise<Result>): Promise<Result> {
    if (this.state.name !== 'asleep' || this.state.unstoredBytes !== undefined) return paint();
    const turn = this.screens.turnToSave(this.userId);
    const woken = new Promise<void>((resolve) => {
      this.onWoken = resolve;
    });
    const hasTurn = await Promise.race([turn.then(() => true), woken.then(() => false)]);
    const endTurn = () => void turn.then((end) => end());
    // An emulator needs no read, so a turn that comes later is passed on at once.
    if (!hasTurn) endTurn();
    return paint().finally(hasTurn ? endTurn : undefined);
  }

  /** The store has this whole repaint of this version. */
  noteStored(version: number, repaint: Uint8Array): void {
    this.stored = { version, takesInertOutput: takesInertOutput(repaint) };
    this.dropUnstored();
  }

  /** Lets go of the emulator and compresses the checkpoint, unless the store lacks a change or something happens meanwhile. */
  async sleep(): Promise<void> {
    const { state, version } = this;
    if (version !== this.stored.version) return;
    if (state.name === 'awake') {
      if (state.isDozing) return;
      state.isDozing = true;
      const visible = await state.emulator.repaint('screen').catch(() => undefined);
      state.isDozing = false;
      if (!visible || this.state !== state || this.version !== version || state.emulator.isPainting) return;
      this.fallAsleep(visible);
    } else this.screens.noteIdle(this);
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
    return this.screens.memory.cache(this.userId, () => {
      this.lines = this.holdLines();
      this.sleepNow();
    });
  }

  /** The budget's last resort. The emulator paints the screen as its last act, and later output waits for the next. */
  private sleepNow(): void {
    const { state } = this;
    if (state.name !== 'awake') return;
    const { emulator } = state;
    if (this.version === this.stored.version && !emulator.isPainting) return this.fallAsleep();
    const unstored = emulator.finish();
    const screen = new SleepingScreen({ read: () => unstored, takesInertOutput: false });
    const asleep: State = { name: 'asleep', screen, unstoredBytes: 0 };
    this.state = asleep;
    this.setWeight(0);
    this.screens.noteLetGo(this, unstored);
    unstored.then(({ length }) => {
      asleep.unstoredBytes = length;
      this.weighRest();
      this.dropUnstored();
    }, ignore);
  }

  private dropUnstored(): void {
    const { state, stored, version } = this;
    if (state.name === 'asleep' && state.unstoredBytes !== undefined && stored.version === version) this.fallAsleep();
  }

  private asleepInStore(visible?: Uint8Array): State {
    return { name: 'asleep', screen: new SleepingScreen({ ...this.stored, read: this.readCheckpoint, visible }) };
  }

  private readonly readCheckpoint = async () => (await this.screens.load(this.userId, this.options.terminalId))?.bytes;

  private fallAsleep(visible?: Uint8Array): void {
    this.leaveFor(this.asleepInStore(visible));
    this.screens.log.debug({ terminal: this.options.terminalId }, 'a screen sleeps');
  }

  private noteChange(): void {
    this.version++;
    this.activeAt = performance.now();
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
    screens.noteActive(this);
    this.onWoken?.();
    if (state.name === 'asleep') this.restore(emulator, state.screen);
    return emulator;
  }

  /** Apart from `wake`, whose callbacks would keep the sleeping screen in memory for as long as the emulator. */
  private restore(emulator: Emulator, from: SleepingScreen): void {
    this.screens.log.debug({ terminal: this.options.terminalId }, 'a screen wakes');
    this.screens.rebuildInTurn(this.userId, async () => emulator.restore(await from.repaintAll())).catch(ignore);
  }

  private leaveFor(state: State): void {
    if (this.state.name === 'awake') this.state.emulator.dispose();
    this.state = state;
    this.setWeight(0);
    this.screens.noteLetGo(this);
  }

  private setWeight(bytes: number): void {
    this.weight = bytes;
    this.lines.set(bytes);
    this.weighRest();
  }

  private weighRest(): void {
    const { state } = this;
    this.rest.set(state.name === 'asleep' ? state.screen.weight + (state.unstoredBytes ?? 0) : this.backlogBytes);
  }
}
