// What a container needs for its supervisor, and the way to that supervisor once it runs.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import type Docker from 'dockerode';
import type { Config } from '../../../config/schema.ts';
import type { ContainerId, OnProgress, SandboxId } from '../../driver.ts';
import { NoSupervisor, type SupervisorDoor, type Transport } from '../../supervisor/door.ts';
import { pipeDoor, RUNTIME_MOUNT, SOCKET_MOUNT } from '../../supervisor/pipe.ts';
import { makeSocketFolder, offerSocket } from '../../supervisor/socket.ts';
import { type Engine, engineError, fail } from './engine.ts';
import { spawnThroughApi } from './exec.ts';
import { RUNTIME_LABEL, RUNTIME_PREFIX, Runtime, supervisorVersion } from './runtime.ts';

/** On a container that has a supervisor. */
const VERSION_LABEL = 'sandterm.supervisor';

/** `mounts` and `labels` go into a new container. `check` is given that before it starts. */
export interface Fitting {
  mounts: Docker.MountSettings[];
  labels: Record<string, string>;
  check?(container: Docker.Container): Promise<void>;
}

export class DockerDoor implements SupervisorDoor {
  readonly signal: SupervisorDoor['signal'];
  private readonly pipe: SupervisorDoor;
  private readonly runtime: Runtime;

  constructor(
    private readonly engine: Engine,
    private readonly config: Config,
    instanceId: string,
    private readonly container: (id: SandboxId) => Docker.Container,
  ) {
    this.runtime = new Runtime(engine.api, config.sandbox, instanceId);
    this.pipe = pipeDoor(instanceId, (id, command) => spawnThroughApi(container(id), command).catch(fail));
    this.signal = this.pipe.signal;
  }

  async open(id: SandboxId, signal: AbortSignal): Promise<Transport> {
    const { Config, Mounts } = await this.container(id).inspect().catch(fail);
    const label = Config.Labels[RUNTIME_LABEL];
    if (!label)
      throw new NoSupervisor('The sandbox was started without one, and gets one at its next start.', 'restart');
    if (!label.startsWith(RUNTIME_PREFIX)) throw new NoSupervisor(label, 'none');
    const openPipe = (either: AbortSignal) => this.pipe.open(id, either);
    const hasSocket = Mounts.some(({ Destination }) => Destination === SOCKET_MOUNT);
    return hasSocket ? offerSocket(this.socketFolder(id), openPipe, signal) : openPipe(signal);
  }

  /** Has `create` make the container with the best that works: the runtime and a socket, the runtime, or neither. */
  async fit(
    id: SandboxId,
    create: (fitting: Fitting) => Promise<ContainerId>,
    onProgress: OnProgress,
  ): Promise<ContainerId> {
    try {
      const { name, fill } = await this.runtime.volume(onProgress);
      const runtime = { Type: 'volume', Source: name, Target: RUNTIME_MOUNT, ReadOnly: true } as const;
      const labels = { [RUNTIME_LABEL]: name, [VERSION_LABEL]: supervisorVersion() };
      const fitting = { mounts: [runtime], labels, check: fill };
      const Source = this.engine.address.startsWith('unix://') && makeSocketFolder(this.socketFolder(id));
      const socket = Source && ({ Type: 'bind', Source, Target: SOCKET_MOUNT, ReadOnly: true } as const);
      // The engine may not see this machine's folders, as when the server is in a container itself.
      const containerId = await (socket
        ? create({ ...fitting, mounts: [runtime, socket] }).catch(() => create(fitting))
        : create(fitting));
      void this.runtime.removeOthers(name).catch(() => {});
      return containerId;
    } catch (error) {
      const why = `Its runtime could not be had. ${engineError(error).message.split('\n')[0]}`;
      return create({ mounts: [], labels: { [RUNTIME_LABEL]: why } });
    }
  }

  /** Readies a stopped container for another start. False if it was made with no supervisor, or for another data folder. */
  reopen(id: SandboxId, { Config, HostConfig }: Docker.ContainerInspectInfo): boolean {
    const socket = HostConfig.Mounts?.find(({ Target }) => Target === SOCKET_MOUNT);
    // A data folder that was restored from a backup has no such folder.
    return !!Config.Labels[RUNTIME_LABEL] && (!socket || socket.Source === makeSocketFolder(this.socketFolder(id)));
  }

  /** Whether the container with these labels has no supervisor, or another release's. */
  isOutdated(labels: Record<string, string>): boolean {
    return labels[VERSION_LABEL] !== supervisorVersion();
  }

  remove(id: SandboxId): void {
    rmSync(this.socketFolder(id), { recursive: true, force: true });
  }

  private socketFolder(id: SandboxId): string {
    return join(this.config.dataDir, 'links', id);
  }
}
