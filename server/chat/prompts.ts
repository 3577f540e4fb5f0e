// The permission requests that one chat's process is waiting on.

import { newId } from '../auth/secrets.ts';
import { type Holding, UNCOUNTED } from '../memory/budget.ts';
import type { PermissionRequest } from '../protocol/chat.ts';
import { SandtermError } from '../protocol/errors.ts';
import type { ToolRequest } from './backend.ts';
import type { Recorder } from './recorder.ts';

const MAX_OPEN_PROMPTS = 100;
const MAX_OPEN_PROMPT_CHARS = 64 * 1024 * 1024;
/** One of this size is asked even when its user is short of memory. */
const SMALL_PROMPT_CHARS = 64 * 1024;

export interface OpenPrompt extends ToolRequest {
  requestId: string;
  chars: number;
}

export class Prompts {
  private readonly holding: Holding;
  /** By an id of our own: the process's ids are not trusted to be unique. */
  private open = new Map<string, OpenPrompt>();

  constructor(
    private readonly chatId: string,
    private readonly recorder: Recorder,
    private readonly memory = UNCOUNTED,
  ) {
    this.holding = memory.hold();
  }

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
    this.holding.set(this.chars);
  }

  add(request: ToolRequest): void {
    const chars = JSON.stringify(request.input).length;
    if (this.size >= MAX_OPEN_PROMPTS || this.chars + chars > MAX_OPEN_PROMPT_CHARS) {
      throw new SandtermError('LIMIT_REACHED', 'The agent asked for more permissions at once than a chat can hold.');
    }
    if (chars > SMALL_PROMPT_CHARS) this.memory.check(chars);
    const requestId = newId();
    this.recorder.tell({ type: 'permission.request', ...this.describe(requestId, request) });
    this.open.set(requestId, { ...request, requestId, chars });
    this.holding.set(this.chars);
  }

  resolve(requestId: string, allow: boolean): void {
    this.open.delete(requestId);
    this.holding.set(this.chars);
    this.recorder.tell({ type: 'permission.resolved', chatId: this.chatId, requestId, allow });
  }

  /** Clears, as not allowed, the request with the process's `id`, or all. Returns what it cleared. */
  withdraw(id?: string): ToolRequest[] {
    const matches = [...this.open].filter(([, request]) => id === undefined || request.id === id);
    for (const [requestId] of matches) this.resolve(requestId, false);
    return matches.map(([, request]) => request);
  }

  private get chars(): number {
    return this.save().reduce((sum, { chars }) => sum + chars, 0);
  }

  private describe(requestId: string, request: ToolRequest): PermissionRequest {
    const { toolName, input, toolUseId, reason, suggestedRules } = request;
    return { chatId: this.chatId, requestId, toolName, input, toolUseId, reason, suggestedRules };
  }
}
