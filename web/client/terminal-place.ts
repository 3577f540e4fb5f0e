// Carries the scroll position and the selection over a repaint, which resets both.
import type { IBuffer, IBufferRange, Terminal } from '@xterm/xterm';
import { isTyping } from '../../server/protocol/input-reports.ts';

/** Enough to tell a place from others like it. */
const LANDMARK_LINES = 8;
const encoder = new TextEncoder();

/** Lines are found again by their text, since their numbers change as old ones leave the scrollback. */
interface Landmark {
  y: number;
  lines: string[];
}

const textAt = (buffer: IBuffer, y: number) => buffer.getLine(y)?.translateToString(true);

/** It reaches no further into the screen than it must, since the program may have changed that. */
function landmarkAt(buffer: IBuffer, y: number): Landmark {
  const length = Math.max(1, Math.min(LANDMARK_LINES, buffer.baseY - y));
  return { y, lines: Array.from({ length }, (_, below) => textAt(buffer, y + below) ?? '') };
}

/** The match that is nearest to where it was. */
function locate(buffer: IBuffer, { y, lines }: Landmark): number | undefined {
  const isAt = (top: number) =>
    top >= 0 && top < buffer.length && lines.every((text, below) => textAt(buffer, top + below) === text);
  for (let distance = 0; distance <= Math.max(y, buffer.length); distance++) {
    if (isAt(y - distance)) return y - distance;
    if (isAt(y + distance)) return y + distance;
  }
  return undefined;
}

export class PlaceKeeper {
  private top?: Landmark;
  private selection?: Landmark & { range: IBufferRange };

  constructor(private readonly xterm: Terminal) {
    // Someone who types has moved on.
    xterm.onData((data) => (this.top || this.selection) && isTyping(encoder.encode(data)) && this.forget());
  }

  /** A place that still waits for its scrollback is kept. */
  remember(): void {
    const buffer = this.xterm.buffer.active;
    const range = this.xterm.getSelectionPosition();
    if (buffer.viewportY < buffer.baseY) this.top ??= landmarkAt(buffer, buffer.viewportY);
    if (range) this.selection ??= { ...landmarkAt(buffer, range.start.y), range };
  }

  restore(): void {
    const { xterm, top, selection } = this;
    this.forget();
    const topY = top && locate(xterm.buffer.active, top);
    if (topY !== undefined) xterm.scrollToLine(topY);
    const selectedY = selection && locate(xterm.buffer.active, selection);
    if (!selection || selectedY === undefined) return;
    const { start, end } = selection.range;
    xterm.select(start.x, selectedY, (end.y - start.y) * xterm.cols + end.x - start.x);
  }

  private forget(): void {
    this.top = this.selection = undefined;
  }
}
