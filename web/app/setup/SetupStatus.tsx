// Setup, dotfiles and clones in the status bar: one that runs, or one whose end the user has not seen.
import type { SetupJob } from '../../client/protocol.ts';
import type { Events } from '../session/events.ts';
import { showDialog } from '../shell/commands.ts';
import { Icon } from '../ui/Icon.tsx';

const NAMES = { setup: 'Setup', dotfiles: 'Dotfiles', clone: 'Clone' };

/** A clone that is done still has to be opened. */
export function isNews({ kind, state, isDismissed }: SetupJob): boolean {
  return !isDismissed && state !== 'cancelled' && (state !== 'done' || kind === 'clone');
}

function Item({ job }: { job: SetupJob }) {
  const needsUser = job.state === 'failed' || job.state === 'interrupted' || !!job.question;
  return (
    <button
      type="button"
      class={`status-item sandbox-note ${needsUser ? 'trouble' : ''}`}
      title={job.message}
      onClick={showDialog(job.kind === 'clone' ? 'clone' : 'setup')}
    >
      {needsUser && <Icon name="alert" size={13} />}
      <span aria-live="polite">
        {NAMES[job.kind]} {job.question ? 'needs an answer' : job.state}
      </span>
    </button>
  );
}

export function SetupStatus({ events }: { events: Events }) {
  return events.setup.value?.jobs.filter(isNews).map((job) => <Item key={job.kind} job={job} />);
}
