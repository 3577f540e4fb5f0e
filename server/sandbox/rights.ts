// What a sandbox was allowed when it was made. One that has more than it may now have is stopped at once.
import { z } from 'zod';
import type { SandboxSettings } from '../config/schema.ts';

/** A container's label, or a Pod's annotation. */
export const RIGHTS_RECORD = 'sandterm.rights';

/** Each reaches all that those before it do. */
const NETWORKS = ['none', 'gateway', 'allowlist', 'internet'] as const;

const RightsSchema = z.object({
  network: z.enum(NETWORKS),
  sudo: z.boolean(),
  mounts: z.array(z.object({ source: z.string(), target: z.string(), readOnly: z.boolean() })),
});
type Rights = Pick<SandboxSettings, 'network' | 'sudo' | 'mounts'>;

export const recordRights = ({ network, sudo, mounts }: Rights): string => JSON.stringify({ network, sudo, mounts });

function readRights(record: string): Rights | undefined {
  try {
    return RightsSchema.parse(JSON.parse(record));
  } catch {
    return undefined;
  }
}

/** An earlier release's sandbox has no record, and no right but `networkOtherwise`. */
export function hasNarrowed(record: string | undefined, networkOtherwise: Rights['network'], now: Rights): boolean {
  const had = record ? readRights(record) : { network: networkOtherwise, sudo: false, mounts: [] };
  if (!had) return true;
  const isStillGiven = (old: Rights['mounts'][number]) =>
    now.mounts.some(({ source, readOnly }) => source === old.source && (old.readOnly || !readOnly));
  return (
    NETWORKS.indexOf(now.network) < NETWORKS.indexOf(had.network) ||
    (had.sudo && !now.sudo) ||
    !had.mounts.every(isStillGiven)
  );
}
