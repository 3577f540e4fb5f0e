// Over the terminals: the job that they wait for, or one that has failed. Its code loads when there is one.
import type { Host } from '../host.ts';
import { lazy } from '../ui/lazy.tsx';

const Banner = lazy(async () => (await import('./Banner.tsx')).Banner);

export function SetupBanner({ host, onClose }: { host: Host; onClose(): void }) {
  const steps = host.events.setup.value?.jobs.filter(({ kind }) => kind !== 'clone');
  const job =
    steps?.find(({ isAwaited }) => isAwaited) ??
    steps?.find(({ state, isDismissed }) => state === 'failed' && !isDismissed);
  return job && !host.events.problem.value ? <Banner host={host} job={job} onClose={onClose} /> : null;
}
