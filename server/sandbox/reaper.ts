// Stops sandboxes that nobody uses.
import PQueue from 'p-queue';
import type { SandboxSettings } from '../config/schema.ts';
import type { Sandbox } from './sandbox.ts';
import type { Sandboxes } from './sandboxes.ts';

/** Each check is several requests, or an exec. Hundreds that began together would hold up every keystroke. */
const CHECKS_AT_ONCE = 8;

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
  const checks = new PQueue({ concurrency: CHECKS_AT_ONCE });
  const checkInTurn = (sandbox: Sandbox) => async () => {
    if (sandbox.state === 'running' && !sandboxes.isClosing) await check(sandbox);
  };
  // A failure must not end the round early, or the next would overlap it.
  await checks.addAll(sandboxes.active().map(checkInTurn)).finally(() => checks.onIdle());
}
