// Words for what Claude Code reports of a subscription's usage limits.
import type { FrameOf } from './frames.ts';

type Usage = FrameOf<'rate_limit_event'>['rate_limit_info'];

const LIMITS = new Map([
  ['five_hour', 'five-hour limit'],
  ['seven_day', 'weekly limit'],
  ['seven_day_opus', 'weekly limit for Opus'],
  ['seven_day_sonnet', 'weekly limit for Sonnet'],
  ['overage', 'limit on extra usage'],
]);

function standing({ status, rateLimitType = '', utilization, isUsingOverage }: Usage): string | undefined {
  const limit = `your Claude plan's ${LIMITS.get(rateLimitType) ?? 'usage limit'}`;
  if (status === 'rejected') return `You have reached ${limit}${isUsingOverage ? ', and are on extra usage' : ''}.`;
  if (status !== 'allowed_warning') return undefined;
  return utilization ? `You have used ${Math.round(utilization * 100)}% of ${limit}.` : `You are close to ${limit}.`;
}

/** Undefined while all is well. The time is in UTC, since the reader's zone is not known here. */
export function describeUsage(usage: Usage): string | undefined {
  const text = standing(usage);
  const resetsAt = new Date((usage.resetsAt ?? Number.NaN) * 1000).toJSON();
  return text && resetsAt ? `${text} It resets at ${resetsAt.slice(0, 16).replace('T', ' ')} UTC.` : text;
}
