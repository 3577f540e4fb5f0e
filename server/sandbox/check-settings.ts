// Refuses sandbox settings that the driver cannot enforce, or that would open a way out of the sandbox.
import { existsSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join, posix } from 'node:path';
import { SUDOERS_FILE } from '../../supervisor/protocol.ts';
import { isVolumeName, type Mount } from '../config/mounts.ts';
import type { Config, DriverName } from '../config/schema.ts';
import { allSandboxSettings } from '../config/templates.ts';
import { SandtermError } from '../protocol/errors.ts';
import { findEndpoint } from './drivers/docker/endpoint.ts';
import { HOME, PROFILE_FILE, WORKSPACE } from './environment/image-user.ts';
import { holds, overlaps } from './paths.ts';
import { RUNTIME_MOUNT, SOCKET_MOUNT } from './supervisor/pipe.ts';

/** A mount may lie inside these, but not on or above them. */
const OWN_FOLDERS = [WORKSPACE, HOME, '/etc/passwd', '/etc/group', SUDOERS_FILE, PROFILE_FILE, '/bin/sh'];
const CLOSED_TARGETS = [RUNTIME_MOUNT, SOCKET_MOUNT, '/dev', '/proc', '/sys'];
/** Each of these is as good as the engine's socket. */
const ENGINE_PATHS = ['docker.sock', 'docker', 'containerd', 'podman'].flatMap((name) => [
  `/run/${name}`,
  `/var/run/${name}`,
]);
const ENGINE_STORAGE = ['/var/lib/docker', '/var/lib/containerd', '/var/lib/containers'];
const KERNEL_PATHS = ['/proc', '/sys', '/dev'];
/** Users' own volumes and claims, and the data volume of Compose. */
const OWN_VOLUMES = /^sandterm[-_]/i;

function refuse(key: string, problem: string): never {
  throw new SandtermError('INVALID_CONFIG', `sandbox.${key}: ${problem}`);
}

/** Follows links, as far as the path exists. */
function realPath(path: string): string {
  try {
    return realpathSync.native(path);
  } catch {
    return dirname(path) === path ? path : join(realPath(dirname(path)), basename(path));
  }
}

/** Its path is then not the one that the engine knows. drivers/docker/mounts.ts checks that case. */
function isOnContainersVolume(dataDir: string): boolean {
  return existsSync('/.dockerenv') && existsSync(dataDir) && statSync(dataDir).dev !== statSync(dirname(dataDir)).dev;
}

function checkHostPath(source: string, { dataDir, sandbox, hostEnv }: Config): void {
  const socket = /^unix:\/\/(.+)/.exec(findEndpoint(sandbox.docker.host, hostEnv).address)?.[1];
  const closed = {
    'the data folder': isOnContainersVolume(dataDir) ? [] : [dataDir],
    "the Docker engine's socket": [...ENGINE_PATHS, ...(socket ? [socket] : [])],
    "every user's files": [...ENGINE_STORAGE, ...(sandbox.workspaceRoot ? [sandbox.workspaceRoot] : [])],
    "the host's processes and devices": KERNEL_PATHS,
  };
  const spellings = [source, realPath(source)];
  for (const [what, paths] of Object.entries(closed)) {
    const exposed = paths.find((path) =>
      spellings.some((each) => overlaps(each, path) || overlaps(each, realPath(path))),
    );
    if (exposed) refuse('mounts', `${source} would expose ${what}, ${exposed}. Mount a folder apart from it.`);
  }
}

/** Over all templates, since one's users could otherwise choose what another's get. */
function checkNesting(config: Config): void {
  const folders = allSandboxSettings(config)
    .flatMap(({ mounts }) => mounts)
    .filter(({ source }) => !isVolumeName(source));
  const writable = [config.sandbox.workspace ?? [], ...folders.map(({ source, readOnly }) => (readOnly ? [] : source))];
  for (const { source } of folders) {
    const isAround = (folder: string) =>
      realPath(folder) !== realPath(source) && (holds(folder, source) || holds(realPath(folder), realPath(source)));
    const around = writable.flat().find(isAround);
    if (around) refuse('mounts', `${source} is inside ${around}, where a sandbox could replace it with a link.`);
  }
}

function checkMount({ source, target }: Mount, config: Config, driver: DriverName): void {
  const covered =
    OWN_FOLDERS.find((path) => holds(target, path, posix)) ??
    CLOSED_TARGETS.find((path) => overlaps(target, path, posix));
  if (covered) refuse('mounts', `the target ${target} would cover ${covered}. Choose another, such as /data.`);
  if (OWN_VOLUMES.test(source)) refuse('mounts', `${source} is named like Sandterm's own volumes. Choose another.`);
  if (isVolumeName(source)) return;
  if (driver === 'docker') checkHostPath(source, config);
  else refuse('mounts', `a Pod cannot mount the folder ${source}. Give the name of a PersistentVolumeClaim.`);
}

function checkSudo({ sandbox }: Config, driver: DriverName): void {
  if (driver !== 'docker') refuse('sudo', `it needs Docker, and the sandbox is "${driver}". Remove the key.`);
  const mount = sandbox.mounts.find(({ readOnly }) => !readOnly);
  const writable =
    (['workspace', 'workspaceRoot'] as const).find((key) => sandbox[key]) ??
    (mount && `mounts (${mount.source}, without readOnly: true)`);
  if (!writable) return;
  refuse('sudo', `it cannot be used with sandbox.${writable}: root could leave a setuid program there, on the host.`);
}

/** Throws INVALID_CONFIG, naming the key. */
export function checkSandboxSettings(config: Config, driver: DriverName): void {
  const { sudo, entrypoint, mounts } = config.sandbox;
  if (sudo) checkSudo(config, driver);
  if (driver === 'local' && (entrypoint || mounts.length)) {
    refuse(entrypoint ? 'entrypoint' : 'mounts', 'the local sandbox has no container. Use --sandbox docker.');
  }
  if (driver === 'local' && config.sandbox.setup) {
    refuse('setup', 'the local sandbox has no container to set up. Use --sandbox docker.');
  }
  for (const mount of mounts) checkMount(mount, config, driver);
  checkNesting(config);
}
