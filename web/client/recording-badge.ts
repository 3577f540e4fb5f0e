// Says in a corner of an embedded terminal that it is recorded, for a page that does not say so itself.
import { describeRecording } from '../../server/protocol/recording-notice.ts';
import type { RecordingNotice } from '../../server/protocol/recordings.ts';

export function recordingBadge(view: () => HTMLElement | undefined): (notice?: RecordingNotice) => void {
  const badge = Object.assign(document.createElement('div'), { role: 'status' });
  badge.style.cssText =
    'position:absolute;top:0;right:0;z-index:10;padding:2px 8px;font:12px sans-serif;color:#fff;background:#b62525;pointer-events:none';
  return (notice) => {
    badge.textContent = describeRecording(notice);
    if (notice) view()?.append(badge);
    else badge.remove();
  };
}
