// What a chat's process runs in the background, and the last few that have ended.

import { isDeepStrictEqual } from 'node:util';
import type { Task } from '../protocol/chat-progress.ts';
import type { TaskChange } from './backend.ts';
import { notInChat } from './errors.ts';
import type { Recorder } from './recorder.ts';
import { saveProgress } from './writes.ts';

export const MAX_RUNNING_TASKS = 100;
const MAX_ENDED_TASKS = 20;
const MAX_DESCRIPTION_CHARS = 500;
const MAX_OUTPUT_CHARS = 8192;

const isRunning = ({ status }: Task) => status === 'running';

export class Tasks {
  /** Oldest first. It is replaced, and never changed. */
  list: Task[];

  constructor(
    private readonly chatId: string,
    private readonly stored: Task[],
    private readonly recorder: Recorder,
    private readonly onBusyChange: () => void,
  ) {
    this.list = [];
    this.resume([]);
  }

  get runningIds(): string[] {
    return this.list.filter(isRunning).map(({ id }) => id);
  }

  get isBusy(): boolean {
    return this.list.some(isRunning);
  }

  /** Of those stored as running, only these still have their process. */
  resume(runningIds: string[]): void {
    this.list = this.stored.map((task) =>
      isRunning(task) && !runningIds.includes(task.id) ? { ...task, status: 'interrupted' } : task,
    );
  }

  get(id: string): Task {
    const task = this.list.find((each) => each.id === id);
    if (!task) throw notInChat('task');
    return task;
  }

  /** A task that is not known is added only if it runs and has a description. */
  update(change: TaskChange): void {
    const known = this.list.find(({ id }) => id === change.id);
    const { description = known?.description, status = known?.status, output = known?.output } = change;
    if (description === undefined || !status) return;
    const begins = status === 'running' && known?.status !== 'running';
    if (begins ? this.runningIds.length >= MAX_RUNNING_TASKS : !known) return;
    const task: Task = {
      id: change.id,
      description: description.slice(0, MAX_DESCRIPTION_CHARS),
      status,
      kind: change.kind ?? known?.kind,
      toolUseId: change.toolUseId ?? known?.toolUseId,
      output: output?.slice(-MAX_OUTPUT_CHARS),
      startedAt: begins ? Date.now() : known?.startedAt,
      endedAt: status === 'running' ? undefined : (known?.endedAt ?? Date.now()),
    };
    if (isDeepStrictEqual(task, known)) return;
    this.replace([task]);
  }

  /** The process is going. */
  endAll(status: 'stopped' | 'interrupted'): void {
    if (!this.isBusy) return;
    this.replace(this.list.filter(isRunning).map((task) => ({ ...task, status, endedAt: Date.now() })));
  }

  private replace(tasks: Task[]): void {
    const wasBusy = this.isBusy;
    const all = [...new Map([...this.list, ...tasks].map((task) => [task.id, task])).values()];
    const ended = all.filter((task) => !isRunning(task)).sort((a, b) => (a.endedAt ?? 0) - (b.endedAt ?? 0));
    const dropped = ended.slice(0, -MAX_ENDED_TASKS);
    const list = all.filter((task) => !dropped.includes(task));
    this.recorder.write([saveProgress(this.chatId, 'tasks', list)]);
    this.list = list;
    for (const task of tasks) this.recorder.tell({ type: 'task.updated', chatId: this.chatId, task });
    if (this.isBusy !== wasBusy) this.onBusyChange();
  }
}
