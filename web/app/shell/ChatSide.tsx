// The chat's place beside the terminal, with the divider that sizes it.
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { Host } from '../host.ts';
import { layout } from '../preferences.ts';
import { Divider } from './Divider.tsx';
import { ChatPane } from './parts.tsx';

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
      <Divider label="Width of the chat" width={layout.chatWidth} hidden={!isOpen} />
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
