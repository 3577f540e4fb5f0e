// Measures and holds a sandbox from throwaway containers, whose programs and rights its user cannot touch.
import { statfs } from 'node:fs/promises';
import type Docker from 'dockerode';
import { type Config, DEFAULT_IMAGE, type SandboxSettings } from '../../../config/schema.ts';
import type { DiskUse } from '../../../protocol/upkeep.ts';
import { type DiskMeter, Unmeasurable, type WriteLimit } from '../../disk-meter.ts';
import type { SandboxId, SandboxSpec } from '../../driver.ts';
import { WORKSPACE } from '../../environment/image-user.ts';
import { loadScript } from '../../scripts.ts';
import { within } from '../../waits.ts';
import { type Engine, engineError, ignoring, inspectIfThere } from './engine.ts';
import { outputOf } from './run-once.ts';
import { BASE_IMAGE } from './runtime.ts';
import { ROOT } from './storage.ts';

const DISK_USAGE = loadScript(import.meta.url, 'disk-usage.sh');
const DELETED_FILES = loadScript(import.meta.url, 'deleted-files.sh');
const LIMIT_WRITES = loadScript(import.meta.url, 'limit-writes.sh');
const COUNT_WITHIN_MS = 5 * 60_000;
/** For what runs among the sandbox's processes, where its root could stop it. */
const VISIT_WITHIN_MS = 20_000;
const ANONYMOUS_VOLUME = /^[\da-f]{64}$/;

interface Place {
  part: 'workspace' | 'home' | 'container';
  /** A volume's name, or a path on the engine's machine. */
  source: string;
}

export interface DockerSandboxes {
  nameOf(id: SandboxId): string;
  labelsOf(id: SandboxId): Record<string, string>;
  foldersOf(spec: SandboxSpec): { source: string; target: string }[];
}

const isPath = (source: string) => /[/\\]/.test(source);

/** The folder with what a container has written, and the files that the engine mounts over it. */
function layerOf({ GraphDriver, HostsPath, HostnamePath, ResolvConfPath }: Docker.ContainerInspectInfo): Place[] {
  const upper = GraphDriver?.Name === 'overlay2' && (GraphDriver.Data as { UpperDir?: string }).UpperDir;
  const sources = upper ? [upper, HostsPath, HostnamePath, ResolvConfPath].filter(Boolean) : [];
  return sources.map((source) => ({ part: 'container', source }));
}

export class DockerDisk implements DiskMeter {
  /** By the name of the container that does the work. */
  private readonly underWay = new Map<string, { id: SandboxId; cancel: AbortController; done: Promise<unknown> }>();
  private engineFolder?: Promise<string>;
  private isClosed = false;

  constructor(
    private readonly engine: Engine,
    private readonly config: Config,
    private readonly sandboxes: DockerSandboxes,
  ) {}

  limitOf({ disk }: SandboxSettings): number | undefined {
    return disk;
  }

  measure(spec: SandboxSpec, { withDeleted }: { withDeleted: boolean }): Promise<DiskUse> {
    return this.measureAll(spec, withDeleted).catch((error) => {
      throw error instanceof Unmeasurable ? error : engineError(error);
    });
  }

  /** Under Compose and Docker Desktop the engine's folder is out of sight, and the data folder shares its disk. */
  async freeBytes(): Promise<number[]> {
    if (!/^(unix|npipe):/.test(this.engine.address)) return [];
    this.engineFolder ??= this.engine.api.info().then(({ DockerRootDir }) => DockerRootDir);
    const engineFolder = await this.engineFolder.catch((error) => {
      this.engineFolder = undefined;
      throw error;
    });
    const folders = [engineFolder, this.config.sandbox.workspaceRoot, this.config.dataDir];
    const readings = await Promise.all(folders.map((folder) => folder && statfs(folder).catch(() => undefined)));
    return readings.map((reading) => (reading ? reading.bfree * reading.bsize : 0));
  }

  async limitWrites(spec: SandboxSpec, limit: WriteLimit): Promise<void> {
    const output = await this.visit(spec, 'hold', [LIMIT_WRITES, limit], 'SETUID', 'SETGID');
    if (!output.includes('[done]')) throw new Error(`prlimit failed: ${output.trim().slice(-300)}`);
  }

  /** A volume that is being measured cannot be removed. */
  async cancel(id?: SandboxId): Promise<void> {
    const doomed = [...this.underWay.values()].filter((work) => work.id === (id ?? work.id));
    for (const { cancel } of doomed) cancel.abort();
    await Promise.allSettled(doomed.map(({ done }) => done));
  }

  close(): Promise<void> {
    this.isClosed = true;
    return this.cancel();
  }

  private async measureAll(spec: SandboxSpec, withDeleted: boolean): Promise<DiskUse> {
    const { api } = this.engine;
    const container = api.getContainer(this.sandboxes.nameOf(spec.id));
    const info = await inspectIfThere(container);
    const places: Place[] = [];
    for (const { source, target } of this.sandboxes.foldersOf(spec)) {
      if (target === WORKSPACE && spec.hostWorkspace) continue;
      // Mounting a volume would make it.
      const exists = info || isPath(source) || (await api.getVolume(source).inspect().catch(ignoring(404)));
      if (exists) places.push({ part: target === WORKSPACE ? 'workspace' : 'home', source });
    }
    for (const { Name = '' } of info?.Mounts ?? []) {
      if (ANONYMOUS_VOLUME.test(Name)) places.push({ part: 'container', source: Name });
    }
    const count = async () => {
      // The engine answers 400 to a folder that is not there.
      if (!info) return (await this.count(spec, places).catch(ignoring(400))) ?? { home: 0 };
      const layer = layerOf(info);
      const whole = layer.length > 0 && (await this.count(spec, [...places, ...layer]).catch(ignoring(400)));
      if (whole) return whole;
      const [use, layerBytes] = await Promise.all([this.count(spec, places), this.askLayerSize(container)]);
      return { ...use, container: (use.container ?? 0) + layerBytes };
    };
    const [use, deleted] = await Promise.all([count(), withDeleted && info?.State.Running && this.countDeleted(spec)]);
    return deleted ? { ...use, deleted } : use;
  }

  private async count(spec: SandboxSpec, places: Place[]): Promise<DiskUse> {
    const use: DiskUse = { home: 0 };
    if (places.length === 0) return use;
    const Mounts = places.map(
      ({ source }, at): Docker.MountSettings => ({
        Type: isPath(source) ? 'bind' : 'volume',
        Source: source,
        Target: `/measured/${at}`,
        ReadOnly: true,
      }),
    );
    const script = [DISK_USAGE, ...Mounts.map(({ Target }) => Target)];
    const output = await this.run(spec, 'disk', script, { Mounts, CapAdd: ['DAC_OVERRIDE'] }, COUNT_WITHIN_MS);
    for (const [at, { part }] of places.entries()) {
      const kib = new RegExp(`^(\\d+)\\s+/measured/${at}\\s*$`, 'm').exec(output)?.[1];
      if (!kib) throw new Unmeasurable('Its files could not be counted.');
      use[part] = (use[part] ?? 0) + Number(kib) * 1024;
    }
    return use;
  }

  /** For the storage drivers that have no folder to count. */
  private async askLayerSize(container: Docker.Container): Promise<number> {
    const inspecting = container.inspect({ size: true } as object) as Promise<{ SizeRw?: number }>;
    const { SizeRw = 0 } = (await within(COUNT_WITHIN_MS, inspecting)) ?? { SizeRw: -1 };
    if (SizeRw < 0) throw new Unmeasurable("The engine could not count the container's files.");
    return SizeRw;
  }

  /** 0 where the sandbox's processes are out of sight, as under gVisor. */
  private async countDeleted(spec: SandboxSpec): Promise<number> {
    const said = await this.visit(spec, 'open-files', [DELETED_FILES], 'DAC_OVERRIDE').catch(() => {});
    return Number(said) * 512 || 0;
  }

  /** Runs a script that sees the sandbox's processes. Having SYS_PTRACE also keeps the sandbox's root from tracing it. */
  private async visit(spec: SandboxSpec, job: string, script: string[], ...capabilities: string[]) {
    // Such a runtime has a kernel of its own.
    if (/runsc|kata/.test(spec.settings.runtime ?? '')) throw new Error("The runtime hides the sandbox's processes.");
    const PidMode = `container:${this.sandboxes.nameOf(spec.id)}`;
    return this.run(spec, job, script, { PidMode, CapAdd: ['SYS_PTRACE', ...capabilities] }, VISIT_WITHIN_MS);
  }

  private run(spec: SandboxSpec, job: string, [script, ...args]: string[], rights: Docker.HostConfig, ms: number) {
    const name = `${this.sandboxes.nameOf(spec.id)}-${job}`;
    const cancel = new AbortController();
    if (this.isClosed) cancel.abort();
    const late = setTimeout(() => cancel.abort(new Unmeasurable('Counting its files took too long.')), ms);
    const done = this.findImage(spec.settings)
      .then((Image) => {
        const Entrypoint = ['/bin/sh', '-c', `PATH=/usr/bin:/bin:/usr/sbin:/sbin; ${script}`, 'sh'];
        const Labels = this.sandboxes.labelsOf(spec.id);
        const options = { name, Image, Entrypoint, Cmd: args, User: ROOT, Env: ['HOME=/'], Labels, HostConfig: rights };
        return outputOf(this.engine.api, options, cancel.signal);
      })
      .finally(() => {
        clearTimeout(late);
        this.underWay.delete(name);
      });
    this.underWay.set(name, { id: spec.id, cancel, done });
    return done;
  }

  /** The supervisor's images are Debian's, with GNU's du, prlimit and setpriv. The sandbox's own may have less. */
  private async findImage({ supervisorImage, docker, image }: SandboxSettings): Promise<string> {
    for (const name of [supervisorImage, DEFAULT_IMAGE, docker.baseImage ?? BASE_IMAGE]) {
      if (name && (await this.engine.api.getImage(name).inspect().catch(ignoring(404)))) return name;
    }
    return image;
  }
}
