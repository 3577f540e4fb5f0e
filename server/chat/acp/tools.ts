// An agent's tool calls, which come in pieces, as the chat's messages: one for each call, and one for its result.

import { COMMAND_TOOL, EDIT_TOOL, PLAN_TOOL, QUESTION_TOOL, WRITE_TOOL } from '../../protocol/chat-constants.ts';
import type { PlanEntry } from '../../protocol/chat-progress.ts';
import type { AgentEvent, Draft } from '../backend.ts';
import { clip, ifShort, MAX_RESULT_CHARS, summary } from '../drafts.ts';
import { type Block, type Diff, PlanSchema, type ToolUpdate } from './frames.ts';

const MAX_OPEN_CALLS = 1000;
const CONTEXT_LINES = 3;
const NAMES_BY_KIND = new Map([
  ['execute', COMMAND_TOOL],
  ['edit', EDIT_TOOL],
  ['read', 'Read'],
  ['delete', 'Delete'],
  ['move', 'Move'],
  ['search', 'Search'],
  ['fetch', 'Fetch'],
]);
/** Clients and standing rules know these, so a tool of another kind may not go by them. */
const RESERVED_NAMES = new Set([...NAMES_BY_KIND.values(), WRITE_TOOL, QUESTION_TOOL, PLAN_TOOL]);

/** What is remembered of a call until its result comes. */
export interface OpenCall extends Pick<ToolUpdate, 'kind' | 'title' | 'rawInput' | 'locations'> {
  toolName: string;
  isShown?: boolean;
  isDenied?: boolean;
  changes?: Draft['changes'];
  output?: string;
}

export function textOf(block: Block): string {
  if (block.type === 'text') return block.text;
  if (block.type === 'image') return '[image]';
  return block.type === 'resource' ? (block.resource.text ?? block.resource.uri) : block.uri;
}

export const planOf = (entries: Omit<PlanEntry, 'id'>[]): AgentEvent => ({
  type: 'plan',
  entries: entries.map((entry, index) => ({ ...entry, id: `${index + 1}` })),
});

function nameOf({ kind = '', name, title }: ToolUpdate): string {
  const own = name || title || 'Tool';
  return NAMES_BY_KIND.get(kind) ?? (RESERVED_NAMES.has(own) ? `${own} tool` : own);
}

const diffsIn = ({ content = [] }: ToolUpdate) => content.filter((part) => part.type === 'diff');
const blocksIn = ({ content = [] }: ToolUpdate) =>
  content.flatMap((part) => (part.type === 'content' ? part.content : []));

/** A diff may hold the whole file twice. This is from its first change to its last, with the lines around. */
function changeIn({ oldText = '', newText }: Diff): { before: string; after: string } {
  const [before, after] = [oldText.split(/(?<=\n)/), newText.split(/(?<=\n)/)];
  const shorter = Math.min(before.length, after.length);
  let [head, tail] = [0, 0];
  while (head < shorter && before[head] === after[head]) head++;
  while (head + tail < shorter && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  const cut = (lines: string[]) =>
    lines.slice(Math.max(0, head - CONTEXT_LINES), lines.length - tail + CONTEXT_LINES).join('');
  return { before: cut(before), after: cut(after) };
}

function inputOf(call: OpenCall, diffs: Diff[]): Record<string, unknown> {
  const [edit, ...others] = diffs.map((diff) => {
    const { before, after } = changeIn(diff);
    return { file_path: diff.path, old_string: before, new_string: after };
  });
  if (edit && call.toolName === EDIT_TOOL) return { ...edit, other_edits: others.length ? others : undefined };
  const given = Object.keys(call.rawInput ?? {}).length ? call.rawInput : { title: call.title };
  return edit ? { ...given, edits: [edit, ...others] } : { ...given };
}

export class ToolCalls {
  constructor(readonly open: Map<string, OpenCall>) {}

  hear(update: ToolUpdate, isNew: boolean): AgentEvent[] {
    const call = isNew || this.open.has(update.toolCallId) ? this.merge(update) : undefined;
    if (!call) return [];
    const isOver = update.status === 'completed' || update.status === 'failed';
    // A call that is still pending may lack its input, and an edit is best shown with its diff.
    const isKnown = call.toolName === EDIT_TOOL ? diffsIn(update).length > 0 : update.status === 'in_progress';
    const shown = isOver || isKnown || !ifShort(call.rawInput) ? this.show(call, update) : [];
    return isOver ? [...shown, ...this.finish(call, update)] : shown;
  }

  /** What a request for permission is about, after the events that must come before it. */
  ask(update: ToolUpdate): { events: AgentEvent[]; toolName: string; input: Record<string, unknown> } {
    const known = this.open.get(update.toolCallId);
    // It asks for something else on the call's behalf, as for a folder outside its own. The call's rule must not answer.
    const isApart = known && update.kind && update.kind !== (known.kind ?? 'other');
    const call = isApart ? { ...update, toolName: nameOf(update) } : this.merge(update);
    const input = inputOf(call, diffsIn(update));
    const events = isApart ? this.show(known, { toolCallId: update.toolCallId }) : this.show(call, update);
    return { events, toolName: call.toolName, input };
  }

  noteDenied(id: string): void {
    const call = this.open.get(id);
    if (call) call.isDenied = true;
  }

  private merge(update: ToolUpdate): OpenCall {
    const { toolCallId, kind, title, rawInput, locations } = update;
    const call = this.open.get(toolCallId) ?? { toolName: nameOf(update) };
    if (this.open.size < MAX_OPEN_CALLS) this.open.set(toolCallId, call);
    if (kind && kind !== call.kind && !call.isShown) Object.assign(call, { kind, toolName: nameOf(update) });
    call.title = title ?? call.title;
    call.rawInput = rawInput ?? call.rawInput;
    if (locations?.length) call.locations = locations;
    const [diffs, blocks] = [diffsIn(update), blocksIn(update)];
    // The first is kept: the result may repeat it without the lines around it.
    if (diffs.length) call.changes ??= ifShort(diffs.map(changeIn));
    if (blocks.length) call.output = clip(blocks.map(textOf).join('\n'), MAX_RESULT_CHARS);
    return call;
  }

  private show(call: OpenCall, update: ToolUpdate): AgentEvent[] {
    const input = call.isShown ? undefined : inputOf(call, diffsIn(update));
    call.isShown = true;
    call.rawInput = ifShort(call.rawInput);
    if (!input) return [];
    const { toolName } = call;
    const telling = [input.command, input.file_path, input.pattern, input.url, call.locations?.[0]?.path, call.title];
    const text = summary(telling.find((value) => typeof value === 'string') ?? toolName);
    return [{ type: 'message', message: { role: 'tool_use', text, toolName, toolUseId: update.toolCallId, input } }];
  }

  private finish({ toolName, isDenied, changes, output = '', rawInput }: OpenCall, update: ToolUpdate): AgentEvent[] {
    const { toolCallId: toolUseId, status, rawOutput } = update;
    this.open.delete(toolUseId);
    const exit = rawOutput ? rawOutput.metadata.exit : 0;
    const isError = status === 'failed' || exit !== 0;
    const text = exit ? `Exit code ${exit}\n${output}` : output;
    const message: Draft = { role: 'tool_result', text, toolName, toolUseId, isError, isDenied };
    const images = blocksIn(update).flatMap((block) =>
      block.type === 'image' ? { mediaType: block.mimeType, data: block.data } : [],
    );
    if (isError) return [{ type: 'message', message, images }];
    // OpenCode keeps its plan with a tool, and reports it in no other way.
    const todos = PlanSchema.safeParse(rawInput?.todos).data;
    return [{ type: 'message', message: { ...message, changes }, images }, ...(todos ? [planOf(todos)] : [])];
  }
}
