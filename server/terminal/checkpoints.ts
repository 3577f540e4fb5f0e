// When a run's screen is saved. The supervisor keeps all output since, so a later server can make the screen exact.

/** Where no supervisor keeps the rest, the saved screen is about this old after a crash. */
const SAVE_AFTER_MS = 1000;
/** A screen that is slow to save is saved less often, down to this, so that saving takes a small share of a core. */
const SAVE_AT_LEAST_EVERY_MS = 5000;
const REST_PER_WORK = 50;
/** Half of what a supervisor keeps before it holds the program back. */
const SAVE_AFTER_BYTES = 4 * 1024 * 1024;

export class Checkpoints {
  private unsavedBytes = 0;
  private isChanged = false;
  private waitMs = SAVE_AFTER_MS;
  private timer?: NodeJS.Timeout;
  private isSaving = false;
  private isStopped = false;

  /** `save` resolves with whether the disk took it. */
  constructor(private readonly save: () => Promise<boolean>) {}

  /** Whether the disk has every change. */
  get isSaved(): boolean {
    return !this.isChanged && !this.isSaving;
  }

  noteChange(bytes = 0): void {
    this.isChanged = true;
    this.unsavedBytes += bytes;
    if (this.isSaving || this.isStopped) return;
    if (this.unsavedBytes >= SAVE_AFTER_BYTES) void this.saveNow();
    else this.timer ??= setTimeout(() => void this.saveNow(), this.waitMs);
  }

  stop(): void {
    this.isStopped = true;
    clearTimeout(this.timer);
  }

  private async saveNow(): Promise<void> {
    clearTimeout(this.timer);
    [this.isSaving, this.timer, this.isChanged, this.unsavedBytes] = [true, undefined, false, 0];
    const began = performance.now();
    const isSaved = await this.save().catch(() => false);
    this.waitMs = Math.min(
      Math.max((performance.now() - began) * REST_PER_WORK, SAVE_AFTER_MS),
      SAVE_AT_LEAST_EVERY_MS,
    );
    this.isSaving = false;
    if (this.isChanged || !isSaved) this.noteChange();
  }
}
