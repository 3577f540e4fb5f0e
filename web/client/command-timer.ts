// Tells when a long command has ended, by the shell's marks.
import type { Terminal } from '@xterm/xterm';
import type { Mark } from '../../server/xterm-patch/core.ts';
import { marksOf } from '../../server/xterm-patch/marks.ts';

/** Long enough for someone to have turned to other things. */
const LONG_MS = 10_000;

export class CommandTimer {
  /** Since when the shell has been away from its prompt, as far as this page has seen. */
  private busySince?: number;
  /** No mark told of the start: the screen had none, as after a flood, but also after Ctrl+L or in a new terminal. */
  private isGuess = false;
  private isRepainting = false;

  constructor(private readonly onLongEnded: (exitCode?: number) => void) {}

  noteMark({ kind, code }: Mark): void {
    if (this.isRepainting) return;
    if (this.isGuess && kind !== 'D') this.reset();
    if (kind === 'C') this.busySince ??= Date.now();
    else this.end(code);
  }

  /** A repaint repeats old marks, and in a flood or while offline it is all that tells of new ones. */
  noteRepaint(xterm: Terminal, isDone: boolean): void {
    this.isRepainting = !isDone;
    if (!isDone) return;
    const marks = marksOf(xterm, xterm.buffer.normal.baseY);
    const last = marks.at(-1);
    const ended = marks.findLast(({ kind }) => kind === 'D');
    if (!last || last.kind === 'C') {
      if (!this.busySince) this.isGuess = !last;
      this.busySince ??= Date.now();
    } else this.noteMark(ended ?? last);
  }

  /** Forgets the running command, as when the shell itself has ended. */
  reset(): void {
    this.busySince = undefined;
    this.isGuess = false;
  }

  private end(exitCode?: number): void {
    if (this.busySince && Date.now() - this.busySince >= LONG_MS) this.onLongEnded(exitCode);
    this.reset();
  }
}
