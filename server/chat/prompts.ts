// The permission requests that one chat's process is waiting on.
import { newId } from '../auth/secrets.ts';
import type { PermissionRequest } from '../protocol/chat.ts';
import { SandtermError } from '../protocol/errors.ts';
import type { ToolRequest } from './backend.ts';
import type { Recorder } from './recorder.ts';

const MAX_OPEN_PROMPTS = 100;
const MAX_OPEN_PROMPT_CHARS = 64 * 1024 * 1024;

export interface OpenPrompt extends ToolRequest {
  requestId: string;
  chars: number;
}

export class Prompts {
  /** By an id of our own: the process's ids are not trusted to be unique. */
  private open = new Map<string, OpenPrompt>();

  constructor(
    private readonly chatId: string,
    private readonly recorder: Recorder,
  ) {}

  get size(): number {
    return this.open.size;
  }

  get(requestId: string): OpenPrompt | undefined {
    return this.open.get(requestId);
  }

  list(): PermissionRequest[] {
    return [...this.open].map(([requestId, request]) => this.describe(requestId, request));
  }

  save(): OpenPrompt[] {
    return [...this.open.values()];
  }

  restore(prompts: OpenPrompt[]): void {
    this.open = new Map(prompts.map((prompt) => [prompt.requestId, prompt]));
  }

  add(request: ToolRequest): void {
    const chars = JSON.stringify(request.input).length;
    const total = [...this.open.values()].reduce((sum, other) => sum + other.chars, chars);
    if (this.size >= MAX_OPEN_PROMPTS || total > MAX_OPEN_PROMPT_CHARS) {
      throw new SandtermError('LIMIT_REACHED', 'The agent asked for more permissions at once than a chat can hold.');
    }
    const requestId = newId();
    this.recorder.tell({ type: 'permission.request', ...this.describe(requestId, request) });
    this.open.set(requestId, { ...request, requestId, chars });
  }

  resolve(requestId: string, allow: boolean): void {
    this.open.delete(requestId);
    this.recorder.tell({ type: 'permission.resolved', chatId: this.chatId, requestId, allow });
  }

  /** Clears, as not allowed, the request with the process's `id`, or all. Returns what it cleared. */
  withdraw(id?: string): ToolRequest[] {
    const matches = [...this.open].filter(([, request]) => id === undefined || request.id === id);
    for (const [requestId] of matches) this.resolve(requestId, false);
    return matches.map(([, request]) => request);
  }

  private describe(requestId: string, request: ToolRequest): PermissionRequest {
    const { toolName, input, toolUseId, reason, suggestedRules } = request;
    return { chatId: this.chatId, requestId, toolName, input, toolUseId, reason, suggestedRules };
  }
}
