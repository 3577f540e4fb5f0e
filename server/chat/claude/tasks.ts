// Claude Code's background commands and subagents: what its frames say of them, and how to stop and read one.
import type { AgentEvent, TaskChange } from '../backend.ts';
import { note } from '../drafts.ts';
import { MAX_RUNNING_TASKS } from '../tasks.ts';
import type { FrameOf } from './frames.ts';

const KINDS = new Map<string | undefined, TaskChange['kind']>([
  ['local_bash', 'command'],
  ['local_agent', 'subagent'],
]);
const OUTPUT_OF = 'output-of-';
const STOP = 'stop-';

const changed = (task: TaskChange): AgentEvent => ({ type: 'task', task });

export class BackgroundTasks {
  constructor(
    private readonly control: (request: object, id: string) => void,
    public runningIds: string[] = [],
  ) {}

  stop(id: string): void {
    this.control({ subtype: 'stop_task', task_id: id }, STOP + id);
  }

  refresh(id: string): void {
    this.control({ subtype: 'get_task_output', task_id: id }, OUTPUT_OF + id);
  }

  /** Undefined if the frame is about something else. A task in the foreground reports through its tool's result. */
  hear(frame: FrameOf<'system'>): AgentEvent[] | undefined {
    switch (frame.subtype) {
      case 'background_tasks_changed': {
        const tasks = frame.tasks.filter(({ ambient }) => !ambient).slice(0, MAX_RUNNING_TASKS);
        const before = this.runningIds;
        this.runningIds = tasks.map(({ task_id }) => task_id);
        return [
          // A notification that comes later puts the status right.
          ...before.filter((id) => !this.runningIds.includes(id)).map((id) => changed({ id, status: 'completed' })),
          ...tasks.map(({ task_id: id, description = 'Background task', task_type }) =>
            changed({ id, description, status: 'running', kind: KINDS.get(task_type) ?? 'other' }),
          ),
        ];
      }
      case 'task_started':
        return [changed({ id: frame.task_id, toolUseId: frame.tool_use_id })];
      case 'task_progress':
        return [changed({ id: frame.task_id, output: frame.summary ?? frame.description })];
      case 'task_notification': {
        const { task_id: id, status = 'completed', summary, tool_use_id: toolUseId, summary_is_report } = frame;
        const ended = changed({ id, status, toolUseId, output: summary_is_report ? summary : undefined });
        if (!this.runningIds.includes(id)) return [ended];
        this.runningIds = this.runningIds.filter((other) => other !== id);
        if (!summary_is_report) this.refresh(id);
        return [ended, note(status === 'stopped' ? `Stopped in the background: ${summary}` : summary)];
      }
      default:
        return undefined;
    }
  }

  /** Undefined if the response is to something else. A subagent has no output to read, and that error is no news. */
  hearResponse({ request_id, response, error }: FrameOf<'control_response'>['response']): AgentEvent[] | undefined {
    if (request_id.startsWith(STOP)) return error ? [note(`Claude Code could not stop that task: ${error}`)] : [];
    if (!request_id.startsWith(OUTPUT_OF)) return undefined;
    return [changed({ id: request_id.slice(OUTPUT_OF.length), output: response?.output })];
  }
}
