// Brings a message that a search has found into sight.
import { useLayoutEffect } from 'preact/hooks';
import { fold, matchesIn } from '../../client/chat-protocol.ts';
import type { Desk } from './desk.ts';
import type { Row } from './rows.ts';
import type { Scroller } from './scroller.ts';

export interface Sought {
  messageId: string;
  /** The words that were searched for. */
  pattern: RegExp;
}

const PAGE_MESSAGES = 1000;
const MARK = 'chat-sought';
const MAX_MAPPED_CHARS = 100_000;

/** Loads earlier messages until it is there. Returns the row that shows it, or else the nearest one above. */
export function useSoughtRow(desk: Desk, rows: () => Row[]): Row | undefined {
  const { messages, queued, isLoaded, hasOlder } = desk.thread.value;
  const sought = desk.sought.value;
  const at = sought ? messages.findIndex(({ id }) => id === sought.messageId) : -1;
  const giveUp = () => {
    if (desk.sought.peek() === sought) desk.sought.value = undefined;
  };
  useLayoutEffect(() => {
    if (!sought || !isLoaded || at !== -1) return;
    if (!hasOlder || queued.some(({ id }) => id === sought.messageId)) return giveUp();
    // The page that has just come is still finishing, and would be taken for the next.
    const timer = setTimeout(() => desk.conversation?.loadOlder(PAGE_MESSAGES).catch(desk.report));
    return () => clearTimeout(timer);
  }, [sought, isLoaded, messages[0]]);
  if (at === -1) return undefined;
  const [all, upTo] = [rows(), new Set(messages.slice(0, at + 1))];
  return all.find(({ result }) => result === messages[at]) ?? all.findLast(({ message }) => upTo.has(message));
}

/** A long message may have the word far from its top. */
function firstMatch(row: Element, pattern: RegExp): Range | undefined {
  const walker = document.createTreeWalker(row, NodeFilter.SHOW_TEXT);
  for (let node = walker.nextNode(); node; node = walker.nextNode()) {
    const text = node.textContent?.slice(0, MAX_MAPPED_CHARS) ?? '';
    const [match] = fold(text).search(pattern) === -1 ? [] : matchesIn(text, pattern);
    if (!match) continue;
    const range = new Range();
    range.setStart(node, match[0]);
    range.setEnd(node, match[1]);
    if (range.getClientRects().length) return range;
  }
}

/** The mark stays until the next search's, or until the row is far out of sight. */
export function reveal(desk: Desk, scroller: Scroller, row?: HTMLElement): void {
  const sought = desk.sought.peek();
  desk.sought.value = undefined;
  if (!sought || !row) return;
  document.querySelector(`.${MARK}`)?.classList.remove(MARK);
  row.classList.add(MARK);
  row.querySelector('details')?.setAttribute('open', '');
  scroller.show(firstMatch(row, sought.pattern) ?? row);
  // So that a screen reader reads it, and the keys scroll from it.
  row.tabIndex = -1;
  row.focus({ preventScroll: true });
}
