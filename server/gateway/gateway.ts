// The gateway that keeps the organisation's API key out of sandboxes.
import type { DataFolder } from '../data-folder.ts';
import type { SandboxDriver } from '../sandbox/driver.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';

export interface Gateway {
  envFor(userId: string): Record<string, string>;
  prepare(sandbox: Sandbox): Promise<void>;
  close(): Promise<void>;
}

/** Undefined if no key is configured. */
export async function startGateway(_folder: DataFolder, _driver: SandboxDriver): Promise<Gateway | undefined> {
  return undefined;
}
