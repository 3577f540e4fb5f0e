// Suites that need a real program skip loudly without it, and fail in CI.
import { execFileSync, spawnSync } from 'node:child_process';
import { describe, test } from 'vitest';
import which from 'which';

export const SANDBOX_IMAGE = 'sandterm-sandbox';

/** Use in place of `describe`. `missing` says what is absent and how to get it, or is false. */
export function needing(missing: string | false) {
  if (!missing) return describe;
  return (name: string, body: () => void) => {
    if (process.env.CI) return void test(name, () => Promise.reject(new Error(missing)));
    process.stderr.write(`SKIPPED: ${name}. ${missing}\n`);
    describe.skip(name, body);
  };
}

export const docker = (...args: string[]) =>
  execFileSync('docker', args, { encoding: 'utf8', stdio: 'pipe', timeout: 120_000 }).trim();
const dockerCan = (...args: string[]) => spawnSync('docker', args).status === 0;

export const missingProgram = (name: string) => !which.sync(name, { nothrow: true }) && `${name} is not on the PATH.`;

export const missingEngine =
  !dockerCan('image', 'inspect', SANDBOX_IMAGE) &&
  (dockerCan('version')
    ? `The image is missing: docker build -f Dockerfile.sandbox -t ${SANDBOX_IMAGE} .`
    : 'No Docker engine answers.');

export const withDocker = needing(missingEngine);

/** Removes the containers and volumes of one data folder. */
export function removeSandboxes(instanceId: string) {
  const filter = ['-q', '--filter', `label=sandterm.instance=${instanceId}`];
  const containers = docker('ps', '-a', ...filter)
    .split('\n')
    .filter(Boolean);
  if (containers.length) spawnSync('docker', ['rm', '-fv', ...containers]);
  const volumes = docker('volume', 'ls', '-q', '--filter', `name=^sandterm-${instanceId}-`).split('\n').filter(Boolean);
  if (volumes.length) spawnSync('docker', ['volume', 'rm', '-f', ...volumes]);
}
