// Short messages in a corner of the page.
import { signal } from '@preact/signals';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { Button } from './Button.tsx';

interface Notice {
  text: string;
  /** A notice with an action stays until it is used or dismissed. */
  action?: { label: string; run(): void };
  /** It must not be missed, so it stays until it is dismissed, and no later notice replaces it. */
  isKept?: boolean;
  /** The user has closed it. */
  onDismiss?(): void;
}

const SHOWN_MS = 6000;
const MAX_NOTICES = 4;
const notices = signal<Notice[]>([]);

function dismiss(notice: Notice): void {
  notices.value = notices.value.filter((other) => other !== notice);
}

/** Returns the way to take it back. */
export function notify(
  text: string,
  action?: Notice['action'],
  { isKept, onDismiss }: Pick<Notice, 'isKept' | 'onDismiss'> = {},
): () => void {
  const notice = { text, action, isKept, onDismiss };
  const newest = notices.value.filter((other) => !other.isKept && other.text !== text).slice(1 - MAX_NOTICES);
  notices.value = [...notices.value.filter((other) => other.isKept || newest.includes(other)), notice];
  if (!action && !isKept) setTimeout(() => dismiss(notice), SHOWN_MS);
  return () => dismiss(notice);
}

export function clearNotices(): void {
  notices.value = [];
}

export const notifyError = (error: Error): void => void notify(error.message);

export function Notices() {
  const list = useRef<HTMLDivElement>(null);
  // Shown again each time, which puts it above a dialog that has opened since.
  useLayoutEffect(() => {
    list.current?.togglePopover(false);
    list.current?.togglePopover(true);
  });
  return (
    <div ref={list} class="notices" popover="manual" aria-live="polite">
      {notices.value.map((notice) => {
        const act = () => {
          notice.action?.run();
          dismiss(notice);
        };
        const close = () => {
          notice.onDismiss?.();
          dismiss(notice);
        };
        return (
          <div class="notice" key={notice}>
            <span>{notice.text}</span>
            {notice.action && <Button onClick={act}>{notice.action.label}</Button>}
            <Button icon="close" label="Dismiss" onClick={close} />
          </div>
        );
      })}
    </div>
  );
}
