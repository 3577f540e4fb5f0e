// What a sandbox's container is made with, and how one that exists compares with that.
import type Docker from 'dockerode';
import type { SandboxSettings } from '../../../config/schema.ts';
import type { Review } from '../../driver.ts';
import { ENTRYPOINT_VARIABLE, runningBeside } from '../../entrypoint/entrypoint.ts';
import { HOME, type ImageFit, secondHomes, WORKSPACE } from '../../environment/image-user.ts';
import { RECIPE_LABEL, recipeOf } from '../../recipe.ts';
import { hasNarrowed, RIGHTS_RECORD, recordRights } from '../../rights.ts';
import { sharedMemoryBytes } from '../../shared-memory.ts';
import type { Fitting } from './door.ts';
import { engineMount } from './mounts.ts';
import { ROOT, type Storage } from './storage.ts';
import { SUDO_CAPABILITIES } from './sudo.ts';

/** The user and the folders that the container was made with. */
export const STORAGE_LABEL = 'sandterm.storage';
const CPU_PERIOD_MICROSECONDS = 100_000;
/** Waits for ever on an input that nobody writes to, with nothing but sh. */
const IDLE = ['sh', '-c', 'read -r _'];

export interface Plan {
  settings: SandboxSettings;
  storage: Storage;
  image: Docker.ImageInspectInfo;
  networkMode: string;
}

const storageLabel = ({ user, mounts }: Storage) => JSON.stringify([user, mounts]);

export const entrypointOf = (image: Docker.ImageInspectInfo): string[] =>
  [image.Config.Entrypoint ?? []].flat().filter((word, index) => word || index > 0);

function confinement(settings: SandboxSettings): Docker.HostConfig {
  const { memory, cpus, pids, runtime, sudo } = settings;
  return {
    Init: true,
    CapDrop: ['ALL'],
    ...(sudo ? { CapAdd: SUDO_CAPABILITIES } : { SecurityOpt: ['no-new-privileges'] }),
    Memory: memory,
    MemorySwap: memory,
    ShmSize: sharedMemoryBytes(settings),
    // Not NanoCpus, which an engine refuses above its own count of cores, and wherever it cannot enforce it.
    CpuPeriod: CPU_PERIOD_MICROSECONDS,
    CpuQuota: Math.round(cpus * CPU_PERIOD_MICROSECONDS),
    PidsLimit: pids,
    Runtime: runtime,
    // Anything in the sandbox can write to the first process's output, and the engine would keep it all.
    LogConfig: { Type: 'none', Config: {} },
  };
}

export function containerOptions(
  { settings, storage, image, networkMode, fit }: Plan & { fit: ImageFit },
  fitting: Pick<Fitting, 'labels' | 'mounts'>,
): Docker.ContainerCreateOptions {
  const { Binds = [], Mounts = [] } = storage.mounts;
  return {
    Hostname: 'sandbox',
    Image: settings.image,
    Entrypoint: settings.entrypoint ? runningBeside(entrypointOf(image)) : IDLE,
    Cmd: [],
    OpenStdin: true,
    Healthcheck: { Test: ['NONE'] },
    User: storage.user,
    WorkingDir: WORKSPACE,
    Env: [
      `HOME=${HOME}`,
      ...fit.variables,
      ...(settings.entrypoint ? [`${ENTRYPOINT_VARIABLE}=1`] : []),
      // As uid 0, Claude Code skips permissions only if it is told that it is in a sandbox.
      ...(storage.user === ROOT ? ['IS_SANDBOX=1'] : []),
    ],
    Labels: {
      ...fitting.labels,
      [STORAGE_LABEL]: storageLabel(storage),
      [RECIPE_LABEL]: recipeOf('docker', settings),
      [RIGHTS_RECORD]: recordRights(settings),
    },
    HostConfig: {
      ...confinement(settings),
      NetworkMode: networkMode,
      Binds: [...Binds, ...secondHomes(fit.imageHome, settings).map((path) => storage.homeAt(path))],
      Mounts: [...Mounts, ...settings.mounts.map(engineMount), ...fitting.mounts],
    },
  };
}

const hasStorage = (container: Docker.ContainerInspectInfo | undefined, storage: Storage): boolean =>
  container?.Config.Labels[STORAGE_LABEL] === storageLabel(storage);

/** One with other folders would show the wrong files, and one with a right that was taken away would keep it. */
export function mayRunOn(container: Docker.ContainerInspectInfo, settings: SandboxSettings, storage: Storage): boolean {
  const network = container.HostConfig.NetworkMode === 'none' ? 'none' : 'internet';
  return hasStorage(container, storage) && !hasNarrowed(container.Config.Labels[RIGHTS_RECORD], network, settings);
}

/** Why it would be made anew at its next start. `image` is the one that the settings name, if the engine has it. */
export function changesSince(
  container: Docker.ContainerInspectInfo,
  { settings, storage, image }: Pick<Plan, 'settings' | 'storage'> & Partial<Plan>,
): Review['outdated'] {
  const hasSameRecipe = container.Config.Labels[RECIPE_LABEL] === recipeOf('docker', settings);
  const changes: Review['outdated'] = [];
  if (!hasSameRecipe || !hasStorage(container, storage)) changes.push('config');
  if (image && image.Id !== container.Image) changes.push('image');
  return changes;
}
