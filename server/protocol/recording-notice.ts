// The words for a recording's notice. Apart from the schemas, so that a browser gets them without zod.
import type { RecordingNotice } from './recordings.ts';

export function describeRecording(notice?: RecordingNotice): string {
  if (!notice) return 'This terminal is no longer being recorded.';
  const state = notice.paused ? `Recording is paused. ${notice.paused}` : 'This terminal is being recorded.';
  return `${state} Admins ${notice.adminsCanWatch ? 'can' : 'cannot'} watch it.`;
}
