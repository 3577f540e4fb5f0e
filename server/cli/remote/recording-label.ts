// Tells the user of `sandterm attach` that the terminal is recorded. The screen is the program's, which may draw over it.
import { describeRecording } from '../../protocol/recording-notice.ts';
import type { RecordingNotice } from '../../protocol/recordings.ts';

// biome-ignore lint/suspicious/noControlCharactersInRegex: these are terminal sequences
const WIPES_SCREEN = /\x1b\[(?:2J|H\x1b\[J|\?(?:47|104[79])[hl])/;
/** For the program to draw its screen first. */
const DELAY_MS = 200;

export class RecordingLabel {
  private notice?: RecordingNotice;
  private timer?: NodeJS.Timeout;

  constructor(private readonly draw: (text: string) => void) {}

  set(notice?: RecordingNotice): void {
    // Padded to cover the one before.
    if (notice || this.notice) this.draw(describeRecording(notice).padStart(describeRecording(this.notice).length));
    this.notice = notice;
    this.drawSoon();
  }

  /** Not after all output: each copy that scrolled away would hide a line of the user's scrollback. */
  noteOutput(text: string): void {
    if (this.notice && !this.timer && WIPES_SCREEN.test(text)) this.drawSoon();
  }

  /** Draws no more. */
  close(): void {
    this.notice = undefined;
    this.drawSoon();
  }

  private drawSoon(): void {
    const { notice } = this;
    clearTimeout(this.timer);
    this.timer =
      notice &&
      setTimeout(() => {
        this.timer = undefined;
        this.draw(describeRecording(notice));
      }, DELAY_MS);
  }
}
