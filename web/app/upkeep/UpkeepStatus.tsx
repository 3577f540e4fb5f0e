// Disk use, keeping awake and background jobs in the status bar. Each is there only while it has something to say.
import './upkeep.css';
import type { Events } from '../session/events.ts';
import { showDialog } from '../shell/commands.ts';
import { Button } from '../ui/Button.tsx';
import { Icon } from '../ui/Icon.tsx';
import { clockTime, countJobs } from './words.ts';

export function UpkeepStatus({ events }: { events: Events }) {
  const { disk, awakeUntil } = events.sandbox.value ?? {};
  const jobs = events.terminals.value?.flatMap(({ leftJobs = [] }) => leftJobs) ?? [];
  if (events.problem.value) return null;
  return (
    <>
      {disk && disk.state !== 'ok' && (
        <button type="button" class={`status-item upkeep-item disk-${disk.state}`} onClick={showDialog('disk')}>
          <Icon name="alert" size={13} />
          <span aria-live="polite">{disk.state === 'held' ? 'Disk full' : 'Disk nearly full'}</span>
        </button>
      )}
      {awakeUntil && (
        <button type="button" class="status-item upkeep-item" onClick={showDialog('awake')}>
          <span>Awake until {clockTime(awakeUntil)}</span>
        </button>
      )}
      {jobs.length > 0 && (
        <button type="button" class="status-item upkeep-item" onClick={showDialog('jobs')}>
          <span>{countJobs(jobs)}</span>
        </button>
      )}
    </>
  );
}

export function DiskHoldNotice({ events }: { events: Events }) {
  if (events.sandbox.value?.disk?.state !== 'held') return null;
  return (
    <div class="disk-notice" role="alert">
      <span>
        Your sandbox is over its disk limit, so nothing can be written.{' '}
        <span class="muted">Delete files in a terminal, and it is released.</span>
      </span>
      <Button onClick={showDialog('disk')}>Details</Button>
    </div>
  );
}
