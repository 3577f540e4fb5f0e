// A screen without an emulator: its checkpoint, and the little output that has come since.
import { isInert } from './inert-output.ts';

/** Some minutes of a slow log. Viewers parse it after each repaint. */
const MAX_ADDED_BYTES = 16 * 1024;
/** An ordinary screen takes a tenth of this. For a larger one, a viewer gets the whole checkpoint. */
const MAX_VISIBLE_BYTES = 64 * 1024;
const BLANK = '\x1bc';

export interface Checkpoint {
  /** Undefined if it is lost. */
  read(): Promise<Uint8Array | undefined>;
  takesInertOutput: boolean;
  /** Its repaint without the scrollback. */
  visible?: Uint8Array;
}

export class SleepingScreen {
  /** Both have a character for each byte. Strings are on V8's heap, which does not fragment. */
  private readonly visible?: string;
  private added = '';
  private readonly read: Checkpoint['read'];
  private readonly takesInertOutput: boolean;
  private reading?: Promise<Uint8Array>;
  /** Of the checkpoint that it fell asleep with. Those that are saved while it sleeps begin with that. */
  private checkpointBytes?: number;
  private isLost = false;

  constructor({ read, takesInertOutput, visible }: Checkpoint) {
    this.read = read;
    this.takesInertOutput = takesInertOutput;
    if (visible && visible.length <= MAX_VISIBLE_BYTES) this.visible = Buffer.from(visible).toString('latin1');
  }

  get weight(): number {
    return (this.visible?.length ?? 0) + this.added.length;
  }

  /** False if this output needs an emulator. */
  add(bytes: Uint8Array): boolean {
    if (!this.takesInertOutput || this.added.length + bytes.length > MAX_ADDED_BYTES) return false;
    const output = Buffer.from(bytes).toString('latin1');
    if (!isInert(output)) return false;
    this.added += output;
    return true;
  }

  /** Output that was added may have scrolled, and a recording must get nothing of the scrollback. */
  get hasVisible(): boolean {
    return this.visible !== undefined && !this.added;
  }

  /** Of the screen that it fell asleep with. */
  repaintVisible(): Uint8Array {
    return Buffer.from(this.visible ?? BLANK, 'latin1');
  }

  /** Those who ask together share one read, so none can see a checkpoint that was saved after it woke. */
  async repaintAll(): Promise<Uint8Array> {
    const { added } = this;
    this.reading ??= this.readCheckpoint().finally(() => {
      this.reading = undefined;
    });
    const checkpoint = await this.reading;
    return added ? Buffer.concat([checkpoint, Buffer.from(added, 'latin1')]) : checkpoint;
  }

  private async readCheckpoint(): Promise<Uint8Array> {
    // A file that was deleted or damaged costs the scrollback, and not the terminal.
    const saved = this.isLost ? undefined : await this.read();
    this.isLost = !saved;
    this.checkpointBytes ??= saved?.length;
    return saved?.subarray(0, this.checkpointBytes) ?? this.repaintVisible();
  }
}
