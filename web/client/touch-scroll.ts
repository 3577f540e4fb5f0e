// Scrolling by finger, with momentum, which xterm.js 6.0.0 lacks.
import type { Terminal } from '@xterm/xterm';

/** Less than this is a tap. */
const SLOP_PX = 8;
/** The share of its speed that a flick keeps after each millisecond. */
const GLIDE = 0.997;
const SLOWEST_PX_PER_MS = 0.05;
/** A finger that rested this long before lifting did not flick. */
const REST_MS = 80;

/** `frame` holds the terminal, and scrolls first when another viewer has made the terminal taller than it. */
export function scrollByTouch(terminal: Terminal, frame: HTMLElement): void {
  const screen = terminal.element?.querySelector<HTMLElement>('.xterm-screen');
  if (!screen) return;
  let last = { clientX: 0, clientY: 0, at: 0 };
  let isDragging = false;
  let speed = 0;
  let owedPx = 0;
  let glideFrame = 0;

  const scroll = (px: number) => {
    const before = frame.scrollTop;
    frame.scrollTop += px;
    if (frame.scrollTop !== before) return;
    const rowPx = screen.clientHeight / terminal.rows;
    const lines = Math.trunc((owedPx + px) / rowPx);
    owedPx += px - lines * rowPx;
    const isScrollback = terminal.buffer.active.type === 'normal' && terminal.modes.mouseTrackingMode === 'none';
    if (isScrollback) return terminal.scrollLines(lines);
    // xterm.js turns a wheel into what the program asked for: mouse reports or arrow keys.
    const wheel = { ...last, deltaY: Math.sign(lines), deltaMode: WheelEvent.DOM_DELTA_LINE, bubbles: true };
    for (let line = 0; line < Math.abs(lines); line++) screen.dispatchEvent(new WheelEvent('wheel', wheel));
  };
  const glide = (since: number) => {
    glideFrame = requestAnimationFrame((now) => {
      const elapsed = Math.max(0, now - since);
      speed *= GLIDE ** elapsed;
      if (Math.abs(speed) < SLOWEST_PX_PER_MS || !screen.clientHeight) return;
      scroll(speed * elapsed);
      glide(now);
    });
  };

  // A key scrolls to the cursor, and a flick must not carry on away from it.
  terminal.onKey(() => cancelAnimationFrame(glideFrame));
  screen.style.touchAction = 'pan-x pinch-zoom';
  screen.addEventListener('pointerdown', ({ pointerType, pointerId, clientX, clientY, timeStamp }) => {
    cancelAnimationFrame(glideFrame);
    if (pointerType !== 'touch') return;
    // The row under the finger may be redrawn, and would take the touch with it.
    screen.setPointerCapture(pointerId);
    last = { clientX, clientY, at: timeStamp };
    isDragging = false;
  });
  screen.addEventListener('pointermove', ({ pointerType, isPrimary, clientX, clientY, timeStamp }) => {
    const px = last.clientY - clientY;
    if (pointerType !== 'touch' || !isPrimary || (!isDragging && Math.abs(px) < SLOP_PX)) return;
    isDragging = true;
    speed = px / Math.max(1, timeStamp - last.at);
    last = { clientX, clientY, at: timeStamp };
    scroll(px);
  });
  screen.addEventListener('pointerup', ({ timeStamp }) => {
    if (isDragging && timeStamp - last.at < REST_MS) glide(timeStamp);
    isDragging = false;
  });
}
