// `sandbox.mounts` on Docker. A path may mean another folder to the engine than to the server, as under Compose, so
// each start also asks the kernel what the mounts really are.
import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { posix } from 'node:path';
import type Docker from 'dockerode';
import { isVolumeName, type Mount } from '../../../config/mounts.ts';
import type { SandboxSettings } from '../../../config/schema.ts';
import { SandtermError } from '../../../protocol/errors.ts';
import { HOME, WORKSPACE } from '../../environment/image-user.ts';
import { foldersAround, holds, overlaps } from '../../paths.ts';
import { type Engine, ignoring } from './engine.ts';
import { outputOf, runOnce } from './run-once.ts';
import type { Storage } from './storage.ts';

const MOUNT_TABLE = '/proc/self/mountinfo';
const TRIAL_FOLDER = '/.sandterm-mounts';

type Throwaway = Pick<Docker.ContainerCreateOptions, 'name' | 'Labels'>;

/** A file system, and a path from its root. It is the same however that path is reached. */
interface Place {
  device: string;
  path: string;
}

function parseMountTable(text: string): (Place & { mountedAt: string })[] {
  const decode = (field = '') =>
    field.replace(/\\(\d{3})/g, (_, octal) => String.fromCharCode(Number.parseInt(octal, 8)));
  return text
    .trim()
    .split('\n')
    .map((line) => line.split(' '))
    .map(([, , device = '', path, mountedAt]) => ({ device, path: decode(path), mountedAt: decode(mountedAt) }));
}

function placeOf(ownPath: string): Place | undefined {
  const path = realpathSync(ownPath);
  const mount = parseMountTable(readFileSync(MOUNT_TABLE, 'utf8'))
    .filter(({ mountedAt }) => holds(mountedAt, path))
    .sort((a, b) => a.mountedAt.length - b.mountedAt.length)
    .at(-1);
  return mount && { device: mount.device, path: posix.join(mount.path, posix.relative(mount.mountedAt, path)) };
}

export function engineMount({ source, target, readOnly }: Mount): Docker.MountSettings {
  const mount = { Source: source, Target: target, ReadOnly: readOnly };
  if (isVolumeName(source))
    return { ...mount, Type: 'volume', VolumeOptions: { NoCopy: true } } as Docker.MountSettings;
  // Before Docker 25, what is mounted inside a read-only mount stays writable.
  return { ...mount, Type: 'bind', BindOptions: { NonRecursive: readOnly } } as unknown as Docker.MountSettings;
}

const refusal = (problem: string) => new SandtermError('SANDBOX_UNAVAILABLE', `sandbox.mounts: ${problem}`);

/** Throws if a mount is missing, or would expose the data folder or the engine's socket. */
export async function vetMounts(
  { api, address }: Engine,
  { mounts, image, user }: SandboxSettings,
  dataDir: string,
  trial: Throwaway,
): Promise<void> {
  for (const { source } of mounts.filter((mount) => isVolumeName(mount.source))) {
    // The engine would make an empty one.
    if (await api.getVolume(source).inspect().catch(ignoring(404))) continue;
    throw refusal(`there is no Docker volume named ${source}. Create it, or write ./${source} for a folder.`);
  }
  const socket = /^unix:\/\/(.+)/.exec(address)?.[1];
  if (!mounts.length || !socket || !existsSync(MOUNT_TABLE)) return;

  const trials = mounts.map((mount, index) => ({ ...mount, target: `${TRIAL_FOLDER}/${index}` }));
  const table = await outputOf(api, {
    ...trial,
    Image: image,
    Entrypoint: ['cat', MOUNT_TABLE],
    Cmd: [],
    User: user,
    HostConfig: { Mounts: trials.map(engineMount) },
  });
  const closed = Object.entries({ 'the data folder': placeOf(dataDir), "the Docker engine's socket": placeOf(socket) });
  for (const { source, target } of trials) {
    const places = parseMountTable(table).filter(({ mountedAt }) => holds(target, mountedAt));
    if (!places.length) throw refusal(`${source} could not be checked. ${table.slice(-300)}`);
    for (const [what, own] of closed) {
      if (!places.some(({ device, path }) => device === own?.device && overlaps(path, own.path))) continue;
      throw refusal(`${source} would expose ${what}. Mount a folder apart from it.`);
    }
  }
}

/** The engine would make them as root, and a mount at ~/.cache/models would take ~/.cache from its user. */
export async function makeFoldersAround(
  api: Docker,
  { mounts, image, runtime }: SandboxSettings,
  storage: Storage,
  throwaway: Throwaway,
): Promise<void> {
  const folders = [WORKSPACE, HOME].flatMap((top) => foldersAround(mounts, top).map((way) => `${top}/${way}`));
  if (!folders.length) return;
  // One that cannot be made is left to the engine.
  await runOnce(api, {
    ...throwaway,
    Image: image,
    // The image's PATH may begin in the user's home, and this container has none of their limits.
    Entrypoint: ['/bin/sh', '-c', 'PATH=/usr/bin:/bin; mkdir -p "$@"', 'sh'],
    Cmd: folders,
    User: storage.user,
    HostConfig: { ...storage.mounts, Runtime: runtime },
  });
}
