// The output of the sandbox's setup and of the user's dotfiles, with the means to end them or run them again.
import type { Host } from '../host.ts';
import { Button } from '../ui/Button.tsx';
import { Dialog } from '../ui/Dialog.tsx';
import { ignoreRestOfDoubleClick } from '../ui/double-click.ts';
import { ask, JobOutput, JobState } from './parts.tsx';
import { isNews } from './SetupStatus.tsx';

export function SetupDialog({ host, onClose }: { host: Host; onClose(): void }) {
  const jobs = host.events.setup.value?.jobs.filter(({ kind }) => kind !== 'clone') ?? [];
  const close = () => {
    for (const job of jobs) if (job.state !== 'running' && isNews(job)) ask(host, `${job.kind}/dismiss`);
    onClose();
  };
  const act = (path: string) => () => {
    ignoreRestOfDoubleClick();
    ask(host, path);
  };
  return (
    <Dialog title="Setup output" wide onClose={close}>
      {jobs.map((job) => (
        <section key={job.kind} class="setup-job">
          <div class="setup-actions">
            <JobState job={job} />
            {job.state === 'running' ? (
              <Button onClick={act(`${job.kind}/cancel`)}>Cancel</Button>
            ) : (
              <Button onClick={act(`${job.kind}/retry`)}>Run again</Button>
            )}
          </div>
          <JobOutput host={host} job={job} />
        </section>
      ))}
    </Dialog>
  );
}
