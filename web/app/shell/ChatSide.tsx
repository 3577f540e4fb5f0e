// The chat's place beside the terminal, with the divider that sizes it.
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { Host } from '../host.ts';
import { layout } from '../preferences.ts';
import { ChatPane } from './parts.tsx';

const WIDTH = { min: 25, max: 75, step: 2 };

function setWidth(percent: number): void {
  layout.chatWidth.value = Math.min(Math.max(percent, WIDTH.min), WIDTH.max);
}

export function ChatSide({ host, onClose, onAttention }: { host: Host; onClose(): void; onAttention(): void }) {
  const side = useRef<HTMLElement>(null);
  const isOpen = layout.isChatOpen.value;
  const width = layout.chatWidth.value;
  // Once opened it stays connected, so that it can call for attention.
  const wasOpened = useRef(false);
  wasOpened.current ||= isOpen;
  useLayoutEffect(() => {
    if (!isOpen || !layout.isChatFocused.peek()) return;
    // Also while the chat loads, or a message for the agent would run in the shell.
    side.current?.focus();
    side.current?.querySelector('textarea')?.focus();
  }, [isOpen]);
  if (!wasOpened.current) return null;

  return (
    <>
      <hr
        class="divider"
        hidden={!isOpen}
        tabIndex={0}
        aria-label="Width of the chat"
        aria-orientation="vertical"
        aria-valuemin={WIDTH.min}
        aria-valuemax={WIDTH.max}
        aria-valuenow={Math.round(width)}
        onPointerDown={(event) => {
          event.preventDefault();
          event.currentTarget.setPointerCapture(event.pointerId);
        }}
        onPointerMove={({ currentTarget, pointerId, clientX }) =>
          currentTarget.hasPointerCapture(pointerId) && setWidth(100 - (100 * clientX) / innerWidth)
        }
        onKeyDown={({ key }) => setWidth(width + ({ ArrowLeft: WIDTH.step, ArrowRight: -WIDTH.step }[key] ?? 0))}
      />
      <aside
        ref={side}
        class="side chat-side"
        aria-label="Chat"
        tabIndex={-1}
        hidden={!isOpen}
        style={{ width: `${width}%` }}
      >
        <ChatPane host={host} onClose={onClose} onAttention={onAttention} />
      </aside>
    </>
  );
}
