// Copies the cursor's row out of an emulator.
import type { IBufferCell, Terminal } from '@xterm/xterm';
import { coreOf } from '../../../server/xterm-patch/core.ts';
import type { Line } from './line.ts';

/** A colour is CSS, an index into the palette, or undefined for the default. */
export interface Style {
  color?: string | number;
  background?: string | number;
  isInverse: boolean;
  isBold: boolean;
  isDim: boolean;
}

const colorOf = (value: number, isRgb: boolean, isDefault: boolean) =>
  isRgb ? `#${value.toString(16).padStart(6, '0')}` : isDefault ? undefined : value;

function styleOf(cell: IBufferCell, isCaret: boolean): Style {
  return {
    color: colorOf(cell.getFgColor(), cell.isFgRGB(), cell.isFgDefault()),
    background: colorOf(cell.getBgColor(), cell.isBgRGB(), cell.isBgDefault()),
    isInverse: !!cell.isInverse() && !isCaret,
    isBold: !!cell.isBold(),
    isDim: !!cell.isDim(),
  };
}

export function readLine(terminal: Terminal): Line<Style> {
  const { active } = terminal.buffer;
  const y = active.baseY + active.cursorY;
  const row = active.getLine(y);
  // Claude Code hides the cursor, and leaves it on an inverse cell that stands for it.
  const caret = coreOf(terminal).coreService.isCursorHidden ? active.cursorX : -1;
  const cells = Array.from({ length: terminal.cols }, (_, x) => {
    const cell = row?.getCell(x) ?? active.getNullCell();
    const width = cell.getWidth();
    // Concealed text is no echo.
    const text = (!cell.isInvisible() && cell.getChars()) || (width ? ' ' : '');
    return { text, width, style: styleOf(cell, x === caret) };
  });
  const isPlain = !terminal.modes.bracketedPasteMode && !row?.isWrapped;
  return { cells, x: active.cursorX, y, isPlain };
}
