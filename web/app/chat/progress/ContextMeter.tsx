// How full the agent's context is.
import './progress.css';
import type { Desk } from '../desk.ts';

const NEARLY_FULL_PERCENT = 80;

export function ContextMeter({ desk }: { desk: Desk }) {
  const { used, size } = desk.thread.value.context;
  if (!used || !size) return null;
  const percent = Math.min(100, Math.ceil((used / size) * 100));
  const words = `The context is ${percent}% full: ${used.toLocaleString()} of ${size.toLocaleString()} tokens.`;
  return (
    <button
      type="button"
      class={percent < NEARLY_FULL_PERCENT ? 'chat-context' : 'chat-context full'}
      style={{ '--used': `${percent}%` }}
      title={words}
      aria-label={words}
      onClick={() => desk.host.notify(words)}
    >
      {percent}%
    </button>
  );
}
