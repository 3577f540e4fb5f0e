// Tells the server whether the user is looking at this page, so that it calls them only when they are not.
import type { PresenceReport } from '../../client/protocol.ts';

const REPORT_MS = 3000;
const INPUTS = ['pointerdown', 'pointermove', 'keydown', 'input', 'wheel', 'focus'];

/** Returns the way to report at once, for a socket that has just opened. */
export function reportPresence(send: (report: PresenceReport) => void, signal: AbortSignal): () => void {
  let touchedAt = Date.now();
  const touch = () => {
    touchedAt = Date.now();
  };
  const report = (isVisible = !document.hidden) =>
    send({ type: 'presence', isVisible, idleMs: Math.max(Date.now() - touchedAt, 0) });
  const noteVisibility = () => {
    touch();
    report();
  };
  // The page moves the focus by itself too, so only the window's own counts.
  for (const type of INPUTS) addEventListener(type, touch, { capture: type !== 'focus', passive: true, signal });
  document.addEventListener('visibilitychange', noteVisibility, { signal });
  addEventListener('pagehide', () => report(false), { signal });
  const timer = setInterval(() => document.hidden || report(), REPORT_MS);
  signal.addEventListener('abort', () => clearInterval(timer));
  return report;
}
