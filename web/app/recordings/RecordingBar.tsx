// The line above a recorded terminal, which every viewer sees, and the menu's way to record one.
import './recording-bar.css';
import type { Api } from '../../client/api.ts';
import { describeRecording } from '../../client/protocol.ts';
import type { Tab } from '../terminal/tab.ts';
import { Button } from '../ui/Button.tsx';
import { MenuItem } from '../ui/Menu.tsx';
import { notifyError } from '../ui/notices.tsx';

interface Props {
  api: Api;
  tab: Tab;
}

/** The terminal's socket brings the result. */
function record({ api, tab }: Props, method: 'POST' | 'DELETE'): void {
  api.request(method, `api/terminals/${tab.id}/recording`).catch(notifyError);
  tab.focus();
}

export function RecordingBar(props: Props) {
  const { recording, me } = props.tab;
  const notice = recording.value;
  if (!notice) return null;
  return (
    <div class={notice.paused ? 'recording-bar paused' : 'recording-bar'}>
      <span role="status">{describeRecording(notice)}</span>
      {!notice.adminsCanWatch && !me.share && (
        <Button variant="quiet" label="Stop recording" onClick={() => record(props, 'DELETE')}>
          Stop
        </Button>
      )}
    </div>
  );
}

export function RecordMenuItem(props: Props) {
  const notice = props.tab.recording.value;
  if (notice?.adminsCanWatch || props.tab.hasEnded.value) return null;
  return (
    <MenuItem icon="record" onSelect={() => record(props, notice ? 'DELETE' : 'POST')}>
      {notice ? 'Stop recording' : 'Record this terminal'}
    </MenuItem>
  );
}
