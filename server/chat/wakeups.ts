// Keeps the times at which an agent wants to wake up. Its process wakes by itself; if it is gone or forgot, this does it.
import type { Wakeup } from '../protocol/chat-progress.ts';
import { userError } from '../protocol/errors.ts';
import type { AgentKeeper } from './agent-keeper.ts';
import type { WakeupEvent } from './backend.ts';
import type { StoredChat } from './chat.ts';
import type { ConversationContext } from './context.ts';

/** A process that rests gets this long to wake by itself, so that it is not woken twice. */
const PROCESS_GRACE_MS = 15_000;
/** One that starts after the time does not wake by itself. This allows for a sandbox's clock that differs. */
const CLOCK_SLACK_MS = 2000;
/** Between two attempts, so that neither a refusal nor a sandbox's wrong times can keep the server busy. */
const MIN_GAP_MS = 10_000;
/** Timers overflow after 24 days, and stand still while the machine sleeps. */
const MAX_WAIT_MS = 60_000;
const QUOTED_CHARS = 200;

const quote = ({ prompt }: Wakeup) => `“${prompt.slice(0, QUOTED_CHARS)}${prompt.length > QUOTED_CHARS ? '…' : ''}”`;

export class Wakeups {
  private timer?: NodeJS.Timeout;
  private triedAt = 0;
  private isClosed = false;

  constructor(
    private readonly chat: StoredChat,
    private readonly context: Pick<ConversationContext, 'isCurrent' | 'sendAs' | 'explain'>,
    private readonly keeper: Pick<AgentKeeper, 'hasProcess' | 'resuming'>,
  ) {}

  hear(event: WakeupEvent, sender?: string): void {
    const { progress } = this.chat;
    switch (event.type) {
      case 'wakeup.set':
        return progress.setWakeups([...this.without(event.wakeup.id), event.wakeup], sender);
      case 'wakeup.deleted':
        return progress.setWakeups(this.without(event.id));
      case 'wakeups': {
        const known = new Map(progress.wakeups.map((wakeup) => [wakeup.id, wakeup]));
        // A list may cut a prompt short.
        const listed = event.wakeups.map((each) => ({ ...each, prompt: known.get(each.id)?.prompt ?? each.prompt }));
        for (const { id } of listed) known.delete(id);
        // A new process may not know of one that is to happen once.
        const forgotten = [...known.values()].filter(({ isRecurring }) => !isRecurring);
        return progress.setWakeups([...forgotten, ...listed], sender);
      }
      case 'woke': {
        const due = this.dueBy(Date.now() + CLOCK_SLACK_MS).at(-1);
        if (due) this.spend(due);
        return this.note(due ? `Scheduled wake-up: ${quote(due)}` : 'Scheduled wake-up.');
      }
    }
  }

  /** Returns the message that asks the agent to drop it too, which nobody else can. Undefined if it is not known. */
  cancel(id: string): string | undefined {
    const { progress } = this.chat;
    const wakeup = progress.wakeups.find((each) => each.id === id);
    if (!wakeup) return undefined;
    progress.setWakeups(this.without(id));
    return `Cancel the scheduled wake-up ${quote(wakeup)} (id: ${id}), if you still have it.`;
  }

  /** Call it whenever the chat may have come to rest, or begun to work. */
  watch(isFree: boolean, freeSince = Date.now()): void {
    clearTimeout(this.timer);
    const { wakesAt } = this.chat.progress;
    if (!isFree || wakesAt === undefined || this.isClosed || this.chat.isDeleted) return;
    const ownTime = this.keeper.hasProcess ? Math.max(wakesAt, freeSince) + PROCESS_GRACE_MS : wakesAt + CLOCK_SLACK_MS;
    const waitMs = Math.max(ownTime, this.triedAt + MIN_GAP_MS) - Date.now();
    const next = () => {
      // An earlier server's process may have woken, and not have been heard yet.
      if (this.keeper.resuming) this.watch(true);
      else if (waitMs > 0) this.watch(true, freeSince);
      else void this.wake();
    };
    // The process may be closed meanwhile, so its grace is not waited out at one go.
    const stepMs = Math.min(waitMs, MAX_WAIT_MS, Math.max(wakesAt - Date.now(), 0) + CLOCK_SLACK_MS);
    this.timer = setTimeout(next, Math.max(stepMs, 0)).unref();
  }

  /** They stay stored, for the next server. */
  close(): void {
    this.isClosed = true;
    clearTimeout(this.timer);
  }

  /** One that is refused for now, as at the limit of processes, stays due. */
  private async wake(): Promise<void> {
    const { chat, context } = this;
    const sender = chat.progress.wakeupSender;
    this.triedAt = Date.now();
    this.watch(true);
    try {
      const isAllowed = await context.isCurrent(sender);
      const [due] = this.dueBy(Date.now());
      if (!due || chat.isDeleted || sender !== chat.progress.wakeupSender) return;
      if (isAllowed) {
        context.sendAs(sender, due.prompt);
        this.spend(due);
        return this.note('That message is a scheduled wake-up.');
      }
      chat.progress.setWakeups([]);
      this.note(`The wake-up ${quote(due)} was dropped: the sign-in or key that it was scheduled with has ended.`);
    } catch (error) {
      if (userError(error).code === 'INTERNAL') context.explain(error);
    }
  }

  /** Earliest first. */
  private dueBy(time: number): Wakeup[] {
    const timeOf = ({ at = Number.POSITIVE_INFINITY }: Wakeup) => at;
    return this.chat.progress.wakeups.filter((each) => timeOf(each) <= time).sort((a, b) => timeOf(a) - timeOf(b));
  }

  private spend({ at: _, ...wakeup }: Wakeup): void {
    this.chat.progress.setWakeups([...this.without(wakeup.id), ...(wakeup.isRecurring ? [wakeup] : [])]);
  }

  private without(id: string): Wakeup[] {
    return this.chat.progress.wakeups.filter((wakeup) => wakeup.id !== id);
  }

  private note(text: string): void {
    this.chat.add({ role: 'system', text });
  }
}
