// What SetupBanner shows. It takes no focus, so what the user types still goes to their terminal.
import { MAX_SETUP_WAIT_MINUTES, type SetupJob } from '../../client/protocol.ts';
import type { Host } from '../host.ts';
import { showDialog } from '../shell/commands.ts';
import { Button } from '../ui/Button.tsx';
import { ask, JobOutput, JobState } from './parts.tsx';

export function Banner({ host, job, onClose }: { host: Host; job: SetupJob; onClose(): void }) {
  const act = (path: string) => () => {
    ask(host, path);
    onClose();
  };
  if (job.isAwaited) {
    return (
      <section class="setup-banner waiting" aria-label="Setup">
        <JobState job={job} />
        <JobOutput host={host} job={job} />
        <div class="setup-actions">
          <span class="muted">
            Terminals and chats start when this ends, or after {MAX_SETUP_WAIT_MINUTES} minutes.
          </span>
          <Button onClick={act('skip')}>Skip the wait</Button>
        </div>
      </section>
    );
  }
  return (
    <section class="setup-banner" aria-label="Setup">
      <JobState job={job} />
      <div class="setup-actions">
        <Button onClick={showDialog('setup')}>Show output</Button>
        <Button onClick={act(`${job.kind}/dismiss`)}>Dismiss</Button>
      </div>
    </section>
  );
}
