// Keeps the marks that a shell puts around prompts and output (OSC 133). They belong to the lines themselves, so they
// scroll and are erased with them, at no cost; xterm.js's own markers are all visited on every scroll.
import { type AnyTerminal, type Core, coreOf, type Line, type Mark } from './core.ts';

const OSC_MARK = 133;
/** `k=s`, `k=c` and `k=r` are the prompts of a command's further lines, and the one at the right. */
const MARK = /^(?:(A)(?!.*;k=[scr])|(C)|(D)(?:;(\d{1,3}))?)(?:;|$)/;
/** Only repaints say this, since they cannot move the cursor to where a full row leaves it. */
const AFTER_ROW = ';after-row';

/** The text of the OSC that sets it. */
export const spellMark = ({ kind, code, x }: Mark, cols: number): string =>
  `${OSC_MARK};${kind}${code === undefined ? '' : `;${code}`}${x >= cols ? AFTER_ROW : ''}`;

/** Call it before the first write. A row has at most one mark of each kind, and the alternate screen has none. */
export function keepMarks(terminal: AnyTerminal, onMark?: (mark: Mark) => void): void {
  const core = coreOf(terminal);
  eraseWithLines(Object.getPrototypeOf(core.buffers.active.lines.get(0)));
  core._inputHandler.registerOscHandler(OSC_MARK, (text) => {
    const { active, normal } = core.buffers;
    const found = MARK.exec(text);
    if (!found || active !== normal) return false;
    const x = text.endsWith(AFTER_ROW) ? terminal.cols : Math.min(normal.x, terminal.cols);
    const mark = { kind: text[0] as Mark['kind'], x, code: found[4] ? Number(found[4]) : undefined };
    add(normal.lines.get(normal.ybase + normal.y), mark);
    onMark?.(mark);
    return false;
  });
  const resize = terminal.resize.bind(terminal);
  terminal.resize = (cols, rows) => {
    const lifted = cols === terminal.cols ? undefined : lift(core);
    resize(cols, rows);
    if (lifted) putBack(core, lifted, terminal.cols);
  };
}

/** The marks of the normal screen and its scrollback, from row `top` on, in order. */
export function marksOf(terminal: AnyTerminal, top = 0): (Mark & { y: number })[] {
  const { lines } = coreOf(terminal).buffers.normal;
  const marks = [];
  for (let y = top; y < lines.length; y++) for (const mark of lines.get(y).marks ?? []) marks.push({ ...mark, y });
  return marks;
}

function add(line: Line, mark: Mark): void {
  line.marks = [...(line.marks ?? []).filter(({ kind }) => kind !== mark.kind), mark];
}

const patchedLineClasses = new WeakSet<Line>();

/** `fill` erases a line, and `copyFrom` makes the scrollback's oldest line the newest. */
function eraseWithLines(prototype: Line): void {
  if (patchedLineClasses.has(prototype)) return;
  patchedLineClasses.add(prototype);
  for (const name of ['fill', 'copyFrom'] as const) {
    const original = prototype[name];
    prototype[name] = function (source, keepsProtected) {
      if (this.marks) this.marks = undefined;
      original.call(this, source, keepsProtected);
    };
  }
}

/** Wrapping anew keeps only the first row of a line in place, so marks wait there, counted from its start. */
function lift({ buffers: { normal } }: Core): Map<Line, Mark[]> {
  const lifted = new Map<Line, Mark[]>();
  let first = normal.lines.get(0);
  let offset = 0;
  for (let y = 0; y < normal.lines.length; y++) {
    const line = normal.lines.get(y);
    if (y > 0 && line.isWrapped) offset += normal.lines.get(y - 1).getTrimmedLength();
    else [first, offset] = [line, 0];
    if (!line.marks) continue;
    const marks = lifted.get(first) ?? [];
    for (const mark of line.marks) marks.push({ ...mark, x: mark.x + offset });
    lifted.set(first, marks);
    line.marks = undefined;
  }
  return lifted;
}

function putBack({ buffers: { normal } }: Core, lifted: Map<Line, Mark[]>, cols: number): void {
  const { lines } = normal;
  const continues = (y: number) => y + 1 < lines.length && lines.get(y + 1).isWrapped;
  for (let first = 0; first < lines.length; first++) {
    let [y, offset] = [first, 0];
    for (const mark of lifted.get(lines.get(first)) ?? []) {
      while (continues(y) && mark.x - offset >= lines.get(y).getTrimmedLength()) {
        offset += lines.get(y++).getTrimmedLength();
      }
      add(lines.get(y), { ...mark, x: Math.max(0, Math.min(mark.x - offset, cols)) });
    }
  }
}
