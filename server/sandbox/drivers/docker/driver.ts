// One Docker container per sandbox.
import type Docker from 'dockerode';
import type { Config, Environment, SandboxSettings } from '../../../config/schema.ts';
import { SandtermError } from '../../../protocol/errors.ts';
import type { Size } from '../../../protocol/terminal.ts';
import type { Command, ContainerId, OnProgress, Review, SandboxDriver, SandboxId, SandboxSpec } from '../../driver.ts';
import { RECIPE_LABEL, recipeOf } from '../../recipe.ts';
import { CLOSED_DOOR, type SupervisorDoor } from '../../supervisor/door.ts';
import { DockerDoor, type Fitting } from './door.ts';
import { connectEngine, type Engine, engineError, ignoring, isRootless, ping } from './engine.ts';
import { openPtyThroughApi, openPtyThroughCli, spawnThroughApi } from './exec.ts';
import { buildOptions, SandboxImage } from './image.ts';
import { ensureNetwork } from './network.ts';
import { HOME, type HostWorkspace, ROOT, Storage, WORKSPACE } from './storage.ts';

const INSTANCE_LABEL = 'sandterm.instance';
const SANDBOX_LABEL = 'sandterm.sandbox';
/** The user and the mounts that the container was made with. */
const STORAGE_LABEL = 'sandterm.storage';
const STOP_GRACE_SECONDS = 2;
const CPU_PERIOD_MICROSECONDS = 100_000;
/** An engine can hang on one container, and the reaper must still get to the others. */
const STUCK_AFTER_MS = 60_000;

const SLOW_MS = 3000;

const labelOf = ({ user, mounts }: Storage) => JSON.stringify([user, mounts]);

const fail = (error: unknown): never => {
  throw engineError(error);
};

export class DockerDriver implements SandboxDriver {
  readonly isolated = true;
  readonly hasShell = true;
  readonly workspace = WORKSPACE;
  readonly door: SupervisorDoor;
  /** Only for what is the same for every user. */
  private readonly shared: SandboxSettings;
  private readonly hostEnv: Environment;
  private readonly engine: Engine;
  private readonly images = new Map<string, SandboxImage>();
  private readonly dockerDoor?: DockerDoor;

  constructor(
    config: Config,
    private readonly instanceId: string,
  ) {
    const { sandbox: settings, hostEnv } = config;
    [this.shared, this.hostEnv] = [settings, hostEnv];
    this.engine = connectEngine(settings.docker.host, hostEnv);
    if (settings.supervisor)
      this.dockerDoor = new DockerDoor(this.engine, config, instanceId, (id) => this.container(id));
    this.door = this.dockerDoor ?? CLOSED_DOOR;
  }

  start(spec: SandboxSpec, onProgress: OnProgress): Promise<ContainerId> {
    return this.startContainer(spec, onProgress).catch(fail);
  }

  async adopt(spec: SandboxSpec): Promise<ContainerId | undefined> {
    const { existing, fits } = await this.survey(spec).catch(fail);
    if (existing?.State.Running && !fits) await this.stop(spec.id);
    return fits && existing?.State.Running ? existing.Id : undefined;
  }

  async review(spec: SandboxSpec): Promise<Review | undefined> {
    const { existing, fits } = await this.survey(spec).catch(fail);
    if (!existing?.State.Running) return undefined;
    const { Labels } = existing.Config;
    const image = await this.engine.api.getImage(spec.settings.image).inspect().catch(ignoring(404)).catch(fail);
    const outdated: Review['outdated'] = [];
    if (Labels[RECIPE_LABEL] !== recipeOf('docker', spec.settings)) outdated.push('config');
    if (image && image.Id !== existing.Image) outdated.push('image');
    if (this.dockerDoor?.isOutdated(Labels)) outdated.push('supervisor');
    return { mustStop: !fits, outdated };
  }

  async openPty(id: SandboxId, command: Command, size: Size) {
    if (this.shared.docker.exec === 'api') return openPtyThroughApi(this.container(id), command).catch(fail);
    const env = { ...this.hostEnv, ...this.engine.cliEnv };
    return openPtyThroughCli(this.nameOf(id), command, size, env);
  }

  spawn(id: SandboxId, command: Command) {
    return spawnThroughApi(this.container(id), command).catch(fail);
  }

  async stop(id: SandboxId): Promise<void> {
    const options = { t: STOP_GRACE_SECONDS, abortSignal: AbortSignal.timeout(STUCK_AFTER_MS) };
    await ping(this.engine).catch(fail);
    await this.container(id).stop(options).catch(ignoring(304, 404)).catch(fail);
  }

  async remove(id: SandboxId): Promise<void> {
    await this.removeContainer(id).catch(fail);
    await this.storageOf(id, this.shared).remove().catch(fail);
    this.dockerDoor?.remove(id);
  }

  async list() {
    const filters = { label: [`${INSTANCE_LABEL}=${this.instanceId}`, STORAGE_LABEL] };
    const containers = await ping(this.engine)
      .then(() => this.engine.api.listContainers({ all: true, filters }))
      .catch(fail);
    return containers.map(({ Labels, State }) => ({ id: Labels[SANDBOX_LABEL] ?? '', running: State === 'running' }));
  }

  async usage(id: SandboxId) {
    const options = { stream: false, 'one-shot': true, abortSignal: AbortSignal.timeout(STUCK_AFTER_MS) } as const;
    const stats = await this.container(id).stats(options).catch(fail);
    // A stopped container answers with empty sections. As in `docker stats`, reclaimable cache does not count.
    const { usage = 0, stats: memory } = stats.memory_stats;
    return {
      cpuSeconds: stats.cpu_stats.cpu_usage.total_usage / 1e9,
      memoryBytes: usage - (memory?.total_inactive_file ?? memory?.inactive_file ?? 0),
    };
  }

  async diagnose(id: SandboxId): Promise<SandtermError | undefined> {
    try {
      await ping(this.engine);
      const state = (await this.container(id).inspect().catch(ignoring(404)))?.State;
      if (state?.Paused)
        return new SandtermError('SANDBOX_UNAVAILABLE', "The sandbox's container was paused from outside.");
      if (state?.Running) return undefined;
      if (state?.OOMKilled) return new SandtermError('OUT_OF_MEMORY', 'The sandbox ran out of memory and stopped.');
      const fate = state ? 'stopped' : 'removed';
      return new SandtermError('SANDBOX_STOPPED', `The sandbox's container was ${fate} from outside. Files are kept.`);
    } catch (error) {
      return engineError(error);
    }
  }

  /** The container as it is, and whether it may go on running under today's settings. */
  private async survey(spec: SandboxSpec) {
    await ping(this.engine);
    const path = spec.hostWorkspace;
    const storage = this.storageOf(
      spec.id,
      spec.settings,
      path ? { path, isRootless: await isRootless(this.engine) } : undefined,
    );
    const existing = await this.container(spec.id).inspect().catch(ignoring(404));
    // A running container with other folders would show the wrong files, so that change does not wait.
    const hasSameStorage = existing?.Config.Labels[STORAGE_LABEL] === labelOf(storage);
    // Nor does taking the internet away.
    const fits = hasSameStorage && (spec.settings.network === 'internet' || existing.HostConfig.NetworkMode === 'none');
    return { storage, existing, hasSameStorage, fits };
  }

  private async startContainer(spec: SandboxSpec, onProgress: OnProgress): Promise<ContainerId> {
    const slow = setTimeout(onProgress, SLOW_MS, 'Waiting for the Docker engine, which does not answer…');
    const { storage, existing, hasSameStorage, fits } = await this.survey(spec).finally(() => clearTimeout(slow));
    if (fits && existing?.State.Paused) await this.container(spec.id).unpause();
    if (fits && existing?.State.Running) return existing.Id;

    await this.ensureImage(spec, onProgress);
    onProgress('Starting your sandbox…');
    if (!hasSameStorage) await storage.prepare();
    const create = (fitting: Fitting) => this.createContainer(spec, storage, fitting);
    await (this.dockerDoor?.fit(spec.id, create, onProgress) ?? create({ mounts: [], labels: {} }));
    return (await this.container(spec.id).inspect()).Id;
  }

  private async ensureImage(spec: SandboxSpec, onProgress: OnProgress): Promise<void> {
    const { image: name } = spec.settings;
    const options = buildOptions(spec.settings, this.hostEnv);
    // Sandboxes that start together share one download.
    const image = this.images.get(name) ?? new SandboxImage(this.engine.api, name, options);
    this.images.set(name, image);
    await image.ensure(onProgress).finally(() => this.images.delete(name));
    // A reload may have named another meanwhile.
    if (name !== spec.settings.image) await this.ensureImage(spec, onProgress);
  }

  /** Made anew each time, which is what applies a changed image or limit. All that lasts is in the storage. */
  private async createContainer({ id, settings }: SandboxSpec, storage: Storage, fitting: Fitting): Promise<void> {
    await this.removeContainer(id);
    const { Binds, Mounts = [] } = storage.mounts;
    const container = await this.engine.api.createContainer({
      name: this.nameOf(id),
      Hostname: 'sandbox',
      Image: settings.image,
      // Waits for ever on an input that nobody writes to, with nothing but sh.
      Entrypoint: ['sh', '-c', 'read -r _'],
      Cmd: [],
      OpenStdin: true,
      Healthcheck: { Test: ['NONE'] },
      User: storage.user,
      WorkingDir: WORKSPACE,
      // As uid 0, Claude Code skips permissions only if it is told that it is in a sandbox.
      Env: [`HOME=${HOME}`, ...(storage.user === ROOT ? ['IS_SANDBOX=1'] : [])],
      Labels: {
        ...this.labelsOf(id),
        ...fitting.labels,
        [STORAGE_LABEL]: labelOf(storage),
        [RECIPE_LABEL]: recipeOf('docker', settings),
      },
      HostConfig: { ...(await this.confinement(settings)), Binds, Mounts: [...Mounts, ...fitting.mounts] },
    });
    await fitting.check?.(container);
    await container.start();
  }

  private async confinement(settings: SandboxSettings): Promise<Docker.HostConfig> {
    const { memory, cpus, pids, runtime } = settings;
    return {
      Init: true,
      CapDrop: ['ALL'],
      SecurityOpt: ['no-new-privileges'],
      Memory: memory,
      MemorySwap: memory,
      // Not NanoCpus, which an engine refuses above its own count of cores, and wherever it cannot enforce it.
      CpuPeriod: CPU_PERIOD_MICROSECONDS,
      CpuQuota: Math.round(cpus * CPU_PERIOD_MICROSECONDS),
      PidsLimit: pids,
      Runtime: runtime,
      NetworkMode: await ensureNetwork(this.engine.api, settings),
      // Anything in the sandbox can write to the first process's output, and the engine would keep it all.
      LogConfig: { Type: 'none', Config: {} },
    };
  }

  /** `v` takes the image's anonymous volumes along, and never the named ones. */
  private async removeContainer(id: SandboxId): Promise<void> {
    await this.container(id).remove({ force: true, v: true }).catch(ignoring(404));
  }

  private nameOf(id: SandboxId): string {
    return `sandterm-${this.instanceId}-${id}`;
  }

  private labelsOf(id: SandboxId): Record<string, string> {
    return { [INSTANCE_LABEL]: this.instanceId, [SANDBOX_LABEL]: id };
  }

  private container(id: SandboxId): Docker.Container {
    return this.engine.api.getContainer(this.nameOf(id));
  }

  private storageOf(id: SandboxId, settings: SandboxSettings, hostWorkspace?: HostWorkspace): Storage {
    return new Storage(this.engine.api, settings, this.nameOf(id), this.labelsOf(id), hostWorkspace);
  }
}
