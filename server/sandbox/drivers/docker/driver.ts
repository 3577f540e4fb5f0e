// One Docker container per sandbox. A stop keeps it, with whatever was installed in it.
import type Docker from 'dockerode';
import type { Config, Environment, SandboxSettings } from '../../../config/schema.ts';
import { SandtermError } from '../../../protocol/errors.ts';
import type { Size } from '../../../protocol/terminal.ts';
import type {
  Command,
  ContainerId,
  OnProgress,
  Review,
  SandboxDriver,
  SandboxId,
  SandboxSpec,
  TakeTurn,
} from '../../driver.ts';
import { type ImageFit, WORKSPACE } from '../../environment/image-user.ts';
import { CLOSED_DOOR, type SupervisorDoor } from '../../supervisor/door.ts';
import { INSTANCE_LABEL, SANDBOX_LABEL, sandboxLabels, sandboxName } from '../names.ts';
import { changesSince, containerOptions, entrypointOf, mayRunOn, type Plan, STORAGE_LABEL } from './container.ts';
import { DockerDisk } from './disk.ts';
import { DockerDoor, type Fitting } from './door.ts';
import {
  connectEngine,
  type Engine,
  engineError,
  fail,
  ignoring,
  inspectIfThere,
  isRootless,
  ping,
  STUCK_AFTER_MS,
} from './engine.ts';
import { openPtyThroughApi, openPtyThroughCli, spawnThroughApi } from './exec.ts';
import { buildOptions, SandboxImage } from './image.ts';
import { putFiles } from './image-files.ts';
import { makeFoldersAround, vetMounts } from './mounts.ts';
import { ensureNetwork, rejoinNetwork } from './network.ts';
import { removeLabelled } from './run-once.ts';
import { stopCause } from './stop-cause.ts';
import { type HostWorkspace, Storage } from './storage.ts';
import { grantSudo } from './sudo.ts';

const STOP_GRACE_SECONDS = 2;

const SLOW_MS = 3000;
const RENEWAL = 'Making your sandbox anew, because its image or settings changed. Your home and workspace are kept…';

export class DockerDriver implements SandboxDriver {
  readonly isolated = true;
  readonly hasShell = true;
  readonly workspace = WORKSPACE;
  readonly door: SupervisorDoor;
  readonly disk: DockerDisk;
  /** Only for what is the same for every user. */
  private readonly shared: SandboxSettings;
  private readonly hostEnv: Environment;
  private readonly dataDir: string;
  private readonly engine: Engine;
  private readonly images = new Map<string, SandboxImage>();
  private readonly dockerDoor?: DockerDoor;

  constructor(
    config: Config,
    private readonly instanceId: string,
  ) {
    const { sandbox: settings, hostEnv } = config;
    [this.shared, this.hostEnv, this.dataDir] = [settings, hostEnv, config.dataDir];
    this.engine = connectEngine(settings.docker.host, hostEnv);
    if (settings.supervisor)
      this.dockerDoor = new DockerDoor(this.engine, config, instanceId, (id) => this.container(id));
    this.door = this.dockerDoor ?? CLOSED_DOOR;
    this.disk = new DockerDisk(this.engine, config, {
      nameOf: (id) => this.nameOf(id),
      labelsOf: (id) => this.labelsOf(id),
      foldersOf: ({ id, settings }) => this.storageOf(id, settings).ownFolders,
    });
  }

  start(spec: SandboxSpec, onProgress: OnProgress, takeTurn?: TakeTurn): Promise<ContainerId> {
    return this.startContainer(spec, onProgress, takeTurn).catch(fail);
  }

  async adopt(spec: SandboxSpec): Promise<ContainerId | undefined> {
    const { existing, fits } = await this.survey(spec).catch(fail);
    if (existing?.State.Running && !fits) await this.stop(spec.id);
    return fits && existing?.State.Running ? existing.Id : undefined;
  }

  async review(spec: SandboxSpec): Promise<Review | undefined> {
    const { existing, storage, fits } = await this.survey(spec).catch(fail);
    if (!existing) return undefined;
    const { settings } = spec;
    const outdated = changesSince(existing, { settings, storage, image: await this.findImage(settings.image) });
    if (this.dockerDoor?.isOutdated(existing.Config.Labels)) outdated.push('supervisor');
    return { mustStop: existing.State.Running && !fits, outdated };
  }

  async entrypointOf(name: string): Promise<string[]> {
    const image = await this.findImage(name);
    return image ? entrypointOf(image) : [];
  }

  async openPty(id: SandboxId, command: Command, size: Size) {
    if (this.shared.docker.exec === 'api' || command.hasPrivateEnv)
      return openPtyThroughApi(this.container(id), command).catch(fail);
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

  /** `v` takes the image's anonymous volumes along, and never the named ones. */
  async discard(id: SandboxId): Promise<void> {
    await this.container(id).remove({ force: true, v: true }).catch(ignoring(404)).catch(fail);
  }

  async remove(id: SandboxId): Promise<void> {
    await this.disk.cancel(id);
    // Emptying a folder takes an image, and the engine may have only that of the user's template.
    const image = (await this.inspect(id).catch(fail))?.Image ?? this.shared.image;
    // With it go the throwaway containers that a killed server left, which would keep its volumes in use.
    await removeLabelled(this.engine.api, this.labelsOf(id)).catch(fail);
    await this.storageOf(id, { ...this.shared, image })
      .remove()
      .catch(fail);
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
      return await stopCause(this.engine.api, await this.inspect(id));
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
    const existing = await this.inspect(spec.id);
    return { storage, existing, fits: !!existing && mayRunOn(existing, spec.settings, storage) };
  }

  private async startContainer(spec: SandboxSpec, onProgress: OnProgress, takeTurn?: TakeTurn): Promise<ContainerId> {
    const slow = setTimeout(onProgress, SLOW_MS, 'Waiting for the Docker engine, which does not answer…');
    const { storage, existing, fits } = await this.survey(spec).finally(() => clearTimeout(slow));
    if (fits && existing?.State.Paused) await this.container(spec.id).unpause();
    if (fits && existing?.State.Running) return existing.Id;

    const image = await this.ensureImage(spec, onProgress);
    // A wait can be long, so all is looked at again after it.
    if (await takeTurn?.()) return this.startContainer(spec, onProgress);
    // A copy, so that a reload from here on cannot give the container one thing and its labels another.
    const [{ id }, settings] = [spec, { ...spec.settings }];
    const throwaway = { name: `${this.nameOf(id)}-mounts`, Labels: this.labelsOf(id) };
    await vetMounts(this.engine, settings, this.dataDir, throwaway);
    const plan = { settings, storage, image, networkMode: await ensureNetwork(this.engine.api, settings) };
    // One that never started may be half made.
    const isKept =
      existing?.State.Status === 'exited' &&
      !changesSince(existing, plan).length &&
      (this.dockerDoor?.reopen(id, existing) ?? true);
    onProgress(existing && !isKept ? RENEWAL : 'Starting your sandbox…');
    if (isKept) return this.restart(existing, plan);

    const fit = await storage.prepare(image);
    await makeFoldersAround(this.engine.api, settings, storage, throwaway);
    const create = (fitting: Fitting) => this.create(id, { ...plan, fit }, fitting);
    return this.dockerDoor?.fit(id, create, onProgress) ?? create({ mounts: [], labels: {} });
  }

  private inspect(id: SandboxId): Promise<Docker.ContainerInspectInfo | undefined> {
    return inspectIfThere(this.container(id));
  }

  private findImage(name: string): Promise<Docker.ImageInspectInfo | undefined> {
    return this.engine.api.getImage(name).inspect().catch(ignoring(404)).catch(fail);
  }

  private async ensureImage(spec: SandboxSpec, onProgress: OnProgress): Promise<Docker.ImageInspectInfo> {
    const { image: name } = spec.settings;
    let found = await this.findImage(name);
    if (!found) {
      const options = buildOptions(spec.settings, this.hostEnv);
      // Sandboxes that start together share one download.
      const image = this.images.get(name) ?? new SandboxImage(this.engine.api, name, options);
      this.images.set(name, image);
      await image.ensure(onProgress).finally(() => this.images.delete(name));
      found = await this.engine.api.getImage(name).inspect();
    }
    // A reload may have named another meanwhile.
    return name === spec.settings.image ? found : this.ensureImage(spec, onProgress);
  }

  /** One that fails is not replaced, which would lose what was installed in it. Its user can rebuild it. */
  private async restart(existing: Docker.ContainerInspectInfo, { networkMode }: Plan): Promise<ContainerId> {
    try {
      await rejoinNetwork(this.engine.api, existing, networkMode);
      await this.engine.api.getContainer(existing.Id).start().catch(ignoring(304));
      return existing.Id;
    } catch (cause) {
      const problem = `${engineError(cause).message.replace(/\.?$/, '.')} If this lasts, rebuild the sandbox.`;
      throw new SandtermError('SANDBOX_UNAVAILABLE', problem, { cause });
    }
  }

  private async create(
    id: SandboxId,
    plan: Plan & { fit: ImageFit },
    { labels, mounts, check }: Fitting,
  ): Promise<ContainerId> {
    await this.discard(id);
    const options = containerOptions(plan, { mounts, labels: { ...this.labelsOf(id), ...labels } });
    const container = await this.engine.api.createContainer({ ...options, name: this.nameOf(id) });
    await putFiles(container, plan.fit.files);
    if (plan.settings.sudo) await grantSudo(container);
    await check?.(container);
    await container.start();
    return container.id;
  }

  private nameOf(id: SandboxId): string {
    return sandboxName(this.instanceId, id);
  }

  private labelsOf(id: SandboxId): Record<string, string> {
    return sandboxLabels(this.instanceId, id);
  }

  private container(id: SandboxId): Docker.Container {
    return this.engine.api.getContainer(this.nameOf(id));
  }

  private storageOf(id: SandboxId, settings: SandboxSettings, hostWorkspace?: HostWorkspace): Storage {
    return new Storage(this.engine.api, settings, this.nameOf(id), this.labelsOf(id), hostWorkspace);
  }
}
