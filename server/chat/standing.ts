// What follows from a chat's facts: the state that clients see, its hold on the sandbox, and when its process is closed.
import type { Chat } from '../protocol/chat.ts';
import type { ConversationContext } from './context.ts';
import type { Conversation } from './conversation.ts';

function stateOf({ permissions, run, loan }: Conversation): Chat['state'] {
  if (permissions.prompts.size) return 'waiting';
  if (run) return 'running';
  return loan.isOut ? 'terminal' : 'idle';
}

export class Standing {
  private idleTimer?: NodeJS.Timeout;
  private hold?: { kind: 'working' | 'waiting'; release(): void };

  constructor(
    private readonly conversation: Conversation,
    private readonly context: Pick<ConversationContext, 'sandbox' | 'keepWarmMs' | 'onStateChange'>,
  ) {}

  /** Call it whenever a fact may have changed. */
  settle(): void {
    const { conversation, context } = this;
    const { chat, keeper } = conversation;
    const state = stateOf(conversation);
    // A forgotten server in the background must not keep the sandbox for ever, so only a run holds off both limits.
    const isWaiting = state === 'waiting' || (keeper.hasProcess && chat.progress.needsProcess);
    const kind = state === 'running' ? 'working' : isWaiting ? 'waiting' : undefined;
    if (chat.setState(state) || kind !== this.hold?.kind) {
      this.hold?.release();
      this.hold = kind && { kind, release: context.sandbox.activity.hold(kind) };
      context.onStateChange();
    }
    conversation.wakeups.watch(state === 'idle');
    this.keepProcess();
    if (!conversation.isResting || !keeper.hasProcess) return;
    this.idleTimer = setTimeout(() => void keeper.close(), context.keepWarmMs()).unref();
  }

  /** Until the next `settle`, the process is not closed for idleness. */
  keepProcess(): void {
    clearTimeout(this.idleTimer);
  }
}
