// Keeping the sandbox awake for a long job that prints nothing.
import type { Host } from '../host.ts';
import { Problem } from '../team/parts.tsx';
import { useChanges } from '../team/remote.ts';
import { Button } from '../ui/Button.tsx';
import { Dialog } from '../ui/Dialog.tsx';
import { clockTime, lengthOfTime } from './words.ts';

const CHOICES_SECONDS = [1, 2, 4, 8, 12, 24, 72].map((hours) => hours * 3600);
const PATH = 'api/sandbox/awake';

export function AwakeDialog({ host: { api, events }, onClose }: { host: Host; onClose(): void }) {
  const { state, awakeUntil, maxAwakeSeconds: most = 0 } = events.sandbox.value ?? {};
  const { change, problem } = useChanges();
  const choices = most ? [...CHOICES_SECONDS.filter((seconds) => seconds < most), most] : [];
  const ask = (request: () => Promise<unknown>) => () => change('awake', () => request().then(onClose));
  const actions = awakeUntil && <Button onClick={ask(() => api.request('DELETE', PATH))}>Stop keeping it awake</Button>;
  return (
    <Dialog title="Keep awake" onClose={onClose} actions={actions}>
      <p>
        {awakeUntil
          ? `Your sandbox is kept awake until ${clockTime(awakeUntil)}, even with this page closed.`
          : 'Your sandbox stops when it is idle, which ends a job that only waits. You can keep it awake, even with this page closed.'}
      </p>
      {state !== 'running' && <p class="muted">It is not running now. Open a terminal first.</p>}
      <div class="awake-choices">
        {choices.map((seconds) => (
          <Button key={seconds} onClick={ask(() => api.request('PUT', PATH, { body: { seconds } }))}>
            For {lengthOfTime(seconds)}
          </Button>
        ))}
      </div>
      <Problem text={problem} />
    </Dialog>
  );
}
