// Cuts what an agent says down to what a chat keeps.
import type { AgentEvent, Outcome } from './backend.ts';

export const MAX_RESULT_CHARS = 100_000;
const MAX_NOTE_CHARS = 2000;
const MAX_SUMMARY_CHARS = 200;

export const clip = (text: string, max: number) =>
  text.length > max ? `${text.slice(0, max)}… [${text.length - max} more characters]` : text;

export const ifShort = <Value>(value: Value) =>
  JSON.stringify([value]).length <= MAX_RESULT_CHARS ? value : undefined;

/** One short line. */
export const summary = (text: string) => text.slice(0, MAX_SUMMARY_CHARS).replace(/\s+/g, ' ');

/** The first line, cut between characters. */
export function titleFrom(text: string, max: number): string {
  const [line = ''] = text.trim().split('\n', 1);
  const characters = [...line.slice(0, max * 2 + 1)];
  return characters.length > max ? `${characters.slice(0, max).join('')}…` : line.trim();
}

export const note = (text: string): AgentEvent => ({
  type: 'message',
  message: { role: 'system', text: clip(text, MAX_NOTE_CHARS) },
});

export const failure = (errorCode: string, error: string): Outcome => ({
  status: 'error',
  errorCode,
  error: clip(error, MAX_NOTE_CHARS),
});
