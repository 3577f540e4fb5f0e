// Going from prompt to prompt, and reading a command's output, by the shell's marks (OSC 133).
import type { Terminal } from '@xterm/xterm';
import { marksOf } from '../../server/xterm-patch/marks.ts';

interface Place {
  x: number;
  y: number;
}

interface Command {
  /** The first row of its prompt. */
  y: number;
  /** Of its output. A command that still runs has no end, and a prompt at which nothing ran has neither. */
  start?: Place;
  end?: Place;
}

function commandsOf(xterm: Terminal): Command[] {
  const commands: Command[] = [];
  for (const mark of xterm.buffer.active.type === 'normal' ? marksOf(xterm) : []) {
    const last = commands.at(-1);
    if (mark.kind === 'C') {
      // Ctrl+L draws the prompt again without its mark.
      if (!last || last.end) commands.push({ y: Math.max(mark.y - 1, 0), start: mark });
      else last.start ??= mark;
    } else if (last?.start) last.end ??= mark;
    // The output's start has left the scrollback.
    else if (!last && mark.kind === 'D' && mark.y > 0) commands.push({ y: 0, start: { x: 0, y: 0 }, end: mark });
    if (mark.kind === 'A') commands.push({ y: mark.y });
  }
  return commands;
}

export const hasPrompts = (xterm: Terminal): boolean => commandsOf(xterm).some(({ start }) => start);

/** Selects the prompt before or after the selected one, and scrolls to it. After the last comes the cursor. */
export function jumpToPrompt(xterm: Terminal, direction: 'previous' | 'next'): void {
  const { viewportY, baseY, length } = xterm.buffer.active;
  const selected = xterm.getSelectionPosition()?.start.y ?? -1;
  const isInView = selected >= viewportY && selected < viewportY + xterm.rows;
  const from = isInView ? selected : viewportY < baseY ? viewportY : length;
  const rows = commandsOf(xterm).flatMap(({ y, start }) => (start ? y : []));
  const to = direction === 'previous' ? rows.findLast((y) => y < from) : rows.find((y) => y > from);
  if (to !== undefined) {
    xterm.scrollToLine(to);
    xterm.selectLines(to, to);
  } else if (direction === 'next') {
    xterm.clearSelection();
    xterm.scrollToBottom();
  }
}

/** The output of the command in which the selection begins, or else of the last. */
export function commandOutput(xterm: Terminal): string {
  const buffer = xterm.buffer.active;
  const selected = xterm.getSelectionPosition()?.start.y ?? buffer.length;
  const command = commandsOf(xterm).findLast(({ y, start }) => start && y <= selected);
  if (!command?.start) return '';
  const { start, end = { x: 0, y: buffer.length } } = command;
  let text = '';
  for (let y = start.y; y <= end.y; y++) {
    const line = buffer.getLine(y);
    if (y > start.y && !line?.isWrapped) text += '\n';
    text += line?.translateToString(true, y === start.y ? start.x : 0, y === end.y ? end.x : undefined) ?? '';
  }
  return text.replace(/\n+$/, '');
}
