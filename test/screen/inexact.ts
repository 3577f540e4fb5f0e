// The states of xterm.js that a repaint only approximates. docs/screen.md lists the same ones.

const UNDERLINED = 0x10000000;
const HAS_EXTENDED = 0x10000000;

function* cellsOf({ terminal }) {
  for (const buffer of [terminal.buffer.normal, terminal.buffer.alternate]) {
    for (let y = 0; y < buffer.length; y++) {
      const line = buffer.getLine(y);
      for (let x = 0; x < terminal.cols; x++)
        yield { cell: line.getCell(x), left: line.getCell(x - 1), right: line.getCell(x + 1) };
    }
  }
}

function isBrokenHalf({ cell, left, right }) {
  const isSecondHalf = (half) => half?.getWidth() === 0 && !half.getChars();
  if (cell.getWidth() === 2) return !isSecondHalf(right) || right.fg !== cell.fg || right.bg !== cell.bg;
  return isSecondHalf(cell) && left?.getWidth() !== 2;
}

function hasStrayUnderline({ fg, bg, extended }) {
  const hasStyle = (extended._ext >> 26) & 7;
  return (
    Boolean(fg & UNDERLINED) !== Boolean(hasStyle) || Boolean(bg & HAS_EXTENDED) !== Boolean(hasStyle || extended.urlId)
  );
}

export function inexactState(internals) {
  const { terminal, buffers, charsets } = internals;
  const { active } = buffers;
  let isAllLeftovers = false;
  for (const cells of cellsOf(internals)) {
    const isLeftover = !cells.cell.getChars() && (cells.cell.fg !== 0 || cells.cell.bg >> 26 !== 0);
    isAllLeftovers = isLeftover && (isAllLeftovers || !cells.left);
    if (isAllLeftovers && !cells.right) return 'a whole row of erased halves';
    if (isBrokenHalf(cells)) return 'half of a wide character';
    if (cells.cell.hasExtendedAttrs() ? hasStrayUnderline(cells.cell) : cells.cell.isUnderline())
      return 'stray underline';
  }
  if (hasStrayUnderline(terminal._core._inputHandler.getAttrData())) return 'stray underline';
  if (
    charsets.active !== charsets.designated[charsets.level] &&
    (charsets.active !== active.savedCharset || (charsets.active && active.x >= terminal.cols))
  ) {
    return 'stray character set';
  }
  if ([buffers.normal, buffers.alt].some(({ savedY, ybase }) => savedY >= ybase + terminal.rows))
    return 'saved cursor below the screen';
  if (terminal.modes.originMode && (active.y < active.scrollTop || active.y > active.scrollBottom))
    return 'cursor outside its region';
  const row = terminal.buffer.active.getLine(active.ybase + active.y);
  const open = internals.openCharacterWidth;
  if (open) {
    const [cell, pen] = [row.getCell(active.x - open), internals.pen];
    if (
      !cell?.getChars() ||
      cell.getWidth() !== open ||
      cell.fg !== pen.fg >>> 0 ||
      cell.bg !== pen.bg ||
      (cell.hasExtendedAttrs() && (cell.extended._ext !== pen.underline || cell.extended.urlId !== pen.link))
    )
      return 'last character gone';
  }
  const last = row.getCell(terminal.cols - 1);
  if (active.x >= terminal.cols && !last.getChars() && last.getWidth() === 1) {
    const isUniform = Array.from({ length: terminal.cols }, (_, x) => row.getCell(x)).every(
      (cell) => !cell.getChars() && cell.fg === 0 && cell.bg === last.bg,
    );
    if (!isUniform) return 'wrap pending after an empty cell';
  }
  return undefined;
}
