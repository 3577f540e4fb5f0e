// Times and counts, for people to read.
import type { LeftJob } from '../../client/protocol.ts';

/** Past it, the name of a weekday could be today's. */
const SIX_DAYS_MS = 6 * 86_400_000;

/** With the day, unless that is today. */
export function clockTime(at: number): string {
  const date = new Date(at);
  const isToday = date.toDateString() === new Date().toDateString();
  const day =
    at - Date.now() < SIX_DAYS_MS ? ({ weekday: 'short' } as const) : ({ month: 'short', day: 'numeric' } as const);
  return date.toLocaleString([], { ...(!isToday && day), hour: 'numeric', minute: '2-digit' });
}

export function lengthOfTime(seconds: number): string {
  const [unit, size] = seconds % 3600 === 0 ? ['hour', 3600] : seconds % 60 === 0 ? ['minute', 60] : ['second', 1];
  return new Intl.NumberFormat('en', { style: 'unit', unit, unitDisplay: 'long' }).format(seconds / size);
}

export const countJobs = ({ length }: LeftJob[]): string => `${length} background ${length === 1 ? 'job' : 'jobs'}`;
