// How a chat's long task stands: its tasks, plan, context and wake-ups. Each change is bounded, saved, and then told.
import { isDeepStrictEqual } from 'node:util';
import type { ContextUse, PlanEntry, Progress, Task, Wakeup } from '../protocol/chat-progress.ts';
import type { Turn } from '../store/store.ts';
import { tables } from '../store/tables.ts';
import type { PlanChange } from './backend.ts';
import type { Recorder } from './recorder.ts';
import { Tasks } from './tasks.ts';
import { saveProgress } from './writes.ts';

const MAX_PLAN_ENTRIES = 200;
const MAX_ENTRY_CHARS = 500;
const MAX_WAKEUPS = 50;
const MAX_WAKEUP_CHARS = 10_000;

export interface StoredProgress extends Progress {
  /** Oldest first. */
  tasks: Task[];
  wakeupSender: string;
}

const NOTHING: StoredProgress = { tasks: [], plan: [], context: { used: 0 }, wakeups: [], wakeupSender: '' };

export async function readProgress(db: Turn, chatId: string): Promise<StoredProgress> {
  const rows = await db.read(tables.selectFrom('chatProgress').select(['part', 'value']).where('chatId', '=', chatId));
  return { ...NOTHING, ...Object.fromEntries(rows.map(({ part, value }) => [part, JSON.parse(value)])) };
}

export class ChatProgress {
  readonly tasks: Tasks;
  /** The credential behind the run that last scheduled a wake-up. */
  wakeupSender: string;
  private state: Progress;

  constructor(
    private readonly chatId: string,
    { tasks, wakeupSender, ...state }: StoredProgress,
    private readonly recorder: Recorder,
    /** Called when something has changed that the list of chats shows. */
    private readonly announce: () => void,
  ) {
    this.tasks = new Tasks(chatId, tasks, recorder, announce);
    this.wakeupSender = wakeupSender;
    this.state = state;
  }

  get wakeups(): Wakeup[] {
    return this.state.wakeups;
  }

  get wakesAt(): number | undefined {
    const times = this.wakeups.flatMap(({ at }) => at ?? []);
    return times.length ? Math.min(...times) : undefined;
  }

  /** Only the process knows when a recurring wake-up with no time comes again. */
  get needsProcess(): boolean {
    return this.tasks.isBusy || this.wakeups.some(({ at }) => at === undefined);
  }

  describe(): Progress & { tasks: Task[] } {
    return { ...this.state, tasks: this.tasks.list };
  }

  /** Returns the way to put memory back as it is now. */
  mark(): () => void {
    const { state, wakeupSender } = this;
    const { list } = this.tasks;
    return () => {
      [this.state, this.wakeupSender, this.tasks.list] = [state, wakeupSender, list];
    };
  }

  setPlan(entries: PlanEntry[]): void {
    const cut = ({ id, content, status }: PlanEntry) => ({ id, content: content.slice(0, MAX_ENTRY_CHARS), status });
    this.change('plan', entries.slice(0, MAX_PLAN_ENTRIES).map(cut));
  }

  changePlan({ id, ...change }: PlanChange): void {
    const { plan } = this.state;
    const known = plan.find((entry) => entry.id === id);
    const { content = known?.content, status = known?.status ?? 'pending' } = change;
    if (content === undefined) return;
    const entries = status === 'deleted' ? [] : [{ id, content, status }];
    this.setPlan(known ? plan.toSpliced(plan.indexOf(known), 1, ...entries) : [...plan, ...entries]);
  }

  dropFinishedPlan(): void {
    if (this.state.plan.every(({ status }) => status === 'completed')) this.setPlan([]);
  }

  setContext({ used = this.state.context.used, size = this.state.context.size }: Partial<ContextUse>): void {
    this.change('context', size ? { used, size } : { used });
  }

  setWakeups(wakeups: Wakeup[], sender = this.wakeupSender): void {
    const { wakesAt } = this;
    const cut = (wakeup: Wakeup) => ({ ...wakeup, prompt: wakeup.prompt.slice(0, MAX_WAKEUP_CHARS) });
    if (wakeups.length && sender !== this.wakeupSender) {
      this.recorder.write([saveProgress(this.chatId, 'wakeupSender', sender)]);
      this.wakeupSender = sender;
    }
    this.change('wakeups', wakeups.slice(0, MAX_WAKEUPS).map(cut));
    if (this.wakesAt !== wakesAt) this.announce();
  }

  private change<Part extends keyof Progress>(part: Part, value: Progress[Part]): void {
    const { chatId, recorder } = this;
    if (isDeepStrictEqual(value, this.state[part])) return;
    recorder.write([saveProgress(chatId, part, value)]);
    this.state = { ...this.state, [part]: value };
    recorder.tell({ type: 'progress.updated', chatId, [part]: value });
  }
}
