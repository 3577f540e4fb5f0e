// From messages to what is drawn: each tool call with its result, each run's outcome at its end, in blocks.
import { type ChatMessage, RETRACTED, type RunOutcome, UNDONE } from '../../client/chat-protocol.ts';
import type { ConversationState } from '../../client/chat-state.ts';

export interface Row {
  message: ChatMessage;
  result?: ChatMessage;
  outcome?: RunOutcome;
  isRunning: boolean;
  /** A user's message whose run ended before the agent had it. */
  isUndelivered?: boolean;
  /** A user's message or an undo, from which on files have changed. */
  isUndoable?: boolean;
}

/** Few enough to be drawn within a frame. */
const BLOCK_MESSAGES = 10;

/** Blocks are numbered from the message `originId`, so they stay the same as older and newer messages arrive. */
export function blocksOf(
  { messages, runs, runId, permissions }: ConversationState,
  originId?: string,
): Map<number, Row[]> {
  const origin = messages.findIndex(({ id }) => id === originId);
  const lastChange = messages.findLastIndex(({ code, runId = '' }) => code === UNDONE || runs[runId]?.changes?.files);
  const blocks = new Map<number, Row[]>();
  const calls = new Map<string | undefined, Row>();
  const lastOfRun = new Map<string, Row>();
  for (const [index, message] of messages.entries()) {
    if (message.code === RETRACTED) continue;
    const isResult = message.role === 'tool_result';
    const call = isResult && calls.get(message.toolUseId);
    if (call) {
      call.result = message;
      continue;
    }
    const isAsking = permissions.some(({ toolUseId }) => toolUseId === message.toolUseId);
    const isRunning = !!runId && message.runId === runId && !isAsking;
    // A result whose call is on a page that is not loaded stands alone.
    const row: Row = { message, result: isResult ? message : undefined, isRunning };
    if (message.role === 'user' && message.runId) row.isUndelivered = runs[message.runId]?.isUndelivered;
    row.isUndoable = index <= lastChange && (message.code === UNDONE || (message.role === 'user' && !message.delivery));
    if (message.role === 'tool_use') calls.set(message.toolUseId, row);
    if (message.runId) lastOfRun.set(message.runId, row);
    const number = Math.floor((index - origin) / BLOCK_MESSAGES);
    blocks.set(number, [...(blocks.get(number) ?? []), row]);
  }
  for (const [id, row] of lastOfRun) row.outcome = runs[id];
  return blocks;
}
