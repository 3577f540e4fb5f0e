// Stops sandboxes that nobody uses.
import type { SandboxSettings } from '../config/schema.ts';
import type { Sandbox } from './sandbox.ts';
import type { Sandboxes } from './sandboxes.ts';

/** Several readings fit in one idle period, so that a quiet build is seen before its time is up. */
export const reaperIntervalMs = ({ idleTimeout }: SandboxSettings): number =>
  Math.min(Math.max(idleTimeout / 5, 100), 15_000);

async function check(sandbox: Sandbox): Promise<void> {
  // A sandbox that cannot be measured still stops when its time is up.
  await Promise.all([sandbox.measure(), sandbox.review()]);
  const { at, cause } = sandbox.activity.deadline();
  if (at <= Date.now() && sandbox.state === 'running') await sandbox.stop(cause);
}

export async function reap(sandboxes: Sandboxes): Promise<void> {
  await sandboxes.reconcile();
  const running = sandboxes.active().filter(({ state }) => state === 'running');
  await Promise.all(running.map(check));
}
