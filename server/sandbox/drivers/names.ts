// How an engine or a cluster knows a sandbox. The instance is the data folder's id, so two servers can share one.
import type { SandboxId } from '../driver.ts';

export const INSTANCE_LABEL = 'sandterm.instance';
export const SANDBOX_LABEL = 'sandterm.sandbox';

export const sandboxName = (instanceId: string, id: SandboxId): string => `sandterm-${instanceId}-${id}`;

export const sandboxLabels = (instanceId: string, id: SandboxId): Record<string, string> => ({
  [INSTANCE_LABEL]: instanceId,
  [SANDBOX_LABEL]: id,
});
