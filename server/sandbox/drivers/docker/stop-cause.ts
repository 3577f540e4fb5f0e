// Why a container no longer runs, in words for its user.
import { text } from 'node:stream/consumers';
import type Docker from 'dockerode';
import { SandtermError } from '../../../protocol/errors.ts';

/** How far from a container's end the event that caused it may be stamped. */
const [BEFORE_MS, AFTER_MS] = [2000, 200];
const BROKEN = "The sandbox's container cannot run sh. If its system files were changed, rebuild the sandbox.";

/** `OOMKilled` stays set from any program that was killed earlier, so the engine's last events decide. */
async function ranOutOfMemory(api: Docker, { Id, State }: Docker.ContainerInspectInfo): Promise<boolean> {
  if (!State.OOMKilled) return false;
  const endedAt = Date.parse(State.FinishedAt);
  const events = await api.getEvents({
    since: (endedAt - BEFORE_MS) / 1000,
    until: (endedAt + AFTER_MS) / 1000,
    filters: { container: [Id], event: ['oom', 'kill'] },
  });
  const last = (await text(events)).trim().split('\n').at(-1);
  return !!last && JSON.parse(last).Action === 'oom';
}

/** Undefined while it runs. */
export async function stopCause(
  api: Docker,
  container: Docker.ContainerInspectInfo | undefined,
): Promise<SandtermError | undefined> {
  const fromOutside = (fate: string) =>
    new SandtermError('SANDBOX_STOPPED', `The sandbox's container was ${fate} from outside. Files are kept.`);
  if (!container) return fromOutside('removed');
  const { Paused, Running, ExitCode } = container.State;
  if (Paused) return new SandtermError('SANDBOX_UNAVAILABLE', "The sandbox's container was paused from outside.");
  if (Running) return undefined;
  if (await ranOutOfMemory(api, container))
    return new SandtermError('OUT_OF_MEMORY', 'The sandbox ran out of memory and stopped.');
  return ExitCode === 126 || ExitCode === 127 ? new SandtermError('SANDBOX_STOPPED', BROKEN) : fromOutside('stopped');
}
