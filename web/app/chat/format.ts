// Figures and names as people read them.
import type { RunOutcome } from '../../client/chat-protocol.ts';

export const ENDINGS = { success: 'Finished', error: 'Failed', stopped: 'Stopped', interrupted: 'Interrupted' };
const DAY_MS = 86_400_000;

function duration(ms: number): string {
  const seconds = Math.round(ms / 1000);
  if (seconds < 10) return `${(ms / 1000).toFixed(1)} s`;
  return seconds < 60 ? `${seconds} s` : `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
}

export function describeRun({ status, durationMs, costUsd }: RunOutcome): string {
  const cost = costUsd && `$${costUsd.toFixed(costUsd < 0.1 ? 4 : 2)}`;
  return [status !== 'success' && ENDINGS[status], durationMs && duration(durationMs), cost]
    .filter(Boolean)
    .join(' · ');
}

export function describeTime(time: number): string {
  const date = new Date(time);
  if (date.toDateString() === new Date().toDateString()) return date.toLocaleTimeString([], { timeStyle: 'short' });
  const year = Date.now() - time > 300 * DAY_MS ? 'numeric' : undefined;
  return date.toLocaleDateString([], { year, month: 'short', day: 'numeric' });
}

export const folderName = (path: string) => (path === '.' ? 'workspace' : path.split('/').findLast(Boolean) || '/');

// biome-ignore lint/suspicious/noControlCharactersInRegex: they are what it finds
const ESCAPE_SEQUENCE = /\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~])/g;

/** Output that was meant for a terminal, without its colours, and with only the last state of a progress bar. */
export const plainOutput = (text: string) =>
  text
    .replace(ESCAPE_SEQUENCE, '')
    .split('\n')
    .map((line) => line.split('\r').findLast(Boolean))
    .join('\n');

/** Control and direction characters could make a command look like another, so they are spelt out. */
export const revealHidden = (text: string) =>
  text.replace(
    /(?![\n\t]|\r\n|\r$)[\p{Cc}\p{Bidi_Control}\u200b\u2028\u2029\ufeff]/gu,
    (character) => `⟨U+${character.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0')}⟩`,
  );
