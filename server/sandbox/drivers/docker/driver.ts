// One Docker container per sandbox.
import type Docker from 'dockerode';
import type { Environment, SandboxSettings } from '../../../config/schema.ts';
import { SandtermError } from '../../../protocol/errors.ts';
import type { Size } from '../../../protocol/terminal.ts';
import type { Command, OnProgress, SandboxDriver, SandboxId, SandboxSpec } from '../../driver.ts';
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

const fail = (error: unknown): never => {
  throw engineError(error);
};

export class DockerDriver implements SandboxDriver {
  readonly isolated = true;
  readonly hasShell = true;
  readonly workspace = WORKSPACE;
  private readonly engine: Engine;
  private readonly image: SandboxImage;

  constructor(
    private readonly settings: SandboxSettings,
    private readonly instanceId: string,
    private readonly hostEnv: Environment,
  ) {
    this.engine = connectEngine(settings.docker.host, hostEnv);
    this.image = new SandboxImage(this.engine.api, settings.image, buildOptions(settings, hostEnv));
  }

  start(spec: SandboxSpec, onProgress: OnProgress): Promise<void> {
    return this.startContainer(spec, onProgress).catch(fail);
  }

  async openPty(id: SandboxId, command: Command, size: Size) {
    if (this.settings.docker.exec === 'api') return openPtyThroughApi(this.container(id), command).catch(fail);
    const env = { ...this.hostEnv, ...this.engine.cliEnv };
    return openPtyThroughCli(this.nameOf(id), command, size, env);
  }

  spawn(id: SandboxId, command: Command) {
    return spawnThroughApi(this.container(id), command).catch(fail);
  }

  async stop(id: SandboxId): Promise<void> {
    const options = { t: STOP_GRACE_SECONDS, abortSignal: AbortSignal.timeout(STUCK_AFTER_MS) };
    await this.container(id).stop(options).catch(ignoring(304, 404)).catch(fail);
  }

  async remove(id: SandboxId): Promise<void> {
    await this.removeContainer(id).catch(fail);
    await this.storageOf(id).remove().catch(fail);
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
      if (state?.Running && !state.Paused) return undefined;
      if (state?.OOMKilled) return new SandtermError('OUT_OF_MEMORY', 'The sandbox ran out of memory and stopped.');
      const fate = state ? (state.Paused ? 'paused' : 'stopped') : 'removed';
      return new SandtermError('SANDBOX_STOPPED', `The sandbox's container was ${fate} from outside. Files are kept.`);
    } catch (error) {
      return engineError(error);
    }
  }

  private async startContainer(spec: SandboxSpec, onProgress: OnProgress): Promise<void> {
    await ping(this.engine);
    const path = spec.hostWorkspace;
    const storage = this.storageOf(spec.id, path ? { path, isRootless: await isRootless(this.engine) } : undefined);
    const storageLabel = JSON.stringify([storage.user, storage.mounts]);
    const existing = await this.container(spec.id).inspect().catch(ignoring(404));
    // A running container with other folders would show the wrong files, so that change does not wait.
    const hasSameStorage = existing?.Config.Labels[STORAGE_LABEL] === storageLabel;
    // Nor does taking the internet away.
    const fits = hasSameStorage && (this.settings.network === 'internet' || existing.HostConfig.NetworkMode === 'none');
    if (fits && existing.State.Paused) return void (await this.container(spec.id).unpause());
    if (fits && existing.State.Running) return;

    await this.image.ensure(onProgress);
    onProgress('Starting your sandbox…');
    if (!hasSameStorage) await storage.prepare();
    // Made anew each time, which is what applies a changed image or limit. All that lasts is in the storage.
    if (existing) await this.removeContainer(spec.id);
    const container = await this.engine.api.createContainer({
      name: this.nameOf(spec.id),
      Hostname: 'sandbox',
      Image: this.settings.image,
      // Waits for ever on an input that nobody writes to, with nothing but sh.
      Entrypoint: ['sh', '-c', 'read -r _'],
      Cmd: [],
      OpenStdin: true,
      Healthcheck: { Test: ['NONE'] },
      User: storage.user,
      WorkingDir: WORKSPACE,
      // As uid 0, Claude Code skips permissions only if it is told that it is in a sandbox.
      Env: [`HOME=${HOME}`, ...(storage.user === ROOT ? ['IS_SANDBOX=1'] : [])],
      Labels: { ...this.labelsOf(spec.id), [STORAGE_LABEL]: storageLabel },
      HostConfig: { ...(await this.confinement()), ...storage.mounts },
    });
    await container.start();
  }

  private async confinement(): Promise<Docker.HostConfig> {
    const { memory, cpus, pids, runtime } = this.settings;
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
      NetworkMode: await ensureNetwork(this.engine.api, this.settings),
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

  private storageOf(id: SandboxId, hostWorkspace?: HostWorkspace): Storage {
    return new Storage(this.engine.api, this.settings, this.nameOf(id), this.labelsOf(id), hostWorkspace);
  }
}
