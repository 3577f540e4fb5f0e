// One Pod and one PersistentVolumeClaim per sandbox. The Pod comes and goes; the claim holds the files.
import type { V1ObjectMeta, V1Pod } from '@kubernetes/client-node';
import type { Environment, SandboxSettings } from '../../../config/schema.ts';
import { SandtermError } from '../../../protocol/errors.ts';
import type { Size } from '../../../protocol/terminal.ts';
import type { Command, ContainerId, OnProgress, SandboxDriver, SandboxId, SandboxSpec } from '../../driver.ts';
import { awaitEntrypoint } from '../../entrypoint/entrypoint.ts';
import { WORKSPACE } from '../../environment/image-user.ts';
import { collect } from '../../run.ts';
import { CLOSED_DOOR, type SupervisorDoor } from '../../supervisor/door.ts';
import { INSTANCE_LABEL, SANDBOX_LABEL, sandboxLabels, sandboxName } from '../names.ts';
import { type Cluster, clusterError, connectCluster, ignoring, wasCreated } from './cluster.ts';
import { podDisk } from './disk.ts';
import { podDoor } from './door.ts';
import { openPty, spawn } from './exec.ts';
import { claimManifest, type Failures, hasTooMuch, podManifest, reviewPod, runsEntrypoint } from './manifests.ts';
import {
  causeOfEnd,
  entrypointFailure,
  hasEnded,
  isNodeSilent,
  isRunning,
  missingHome,
  runtimeFailure,
  startFailure,
  waitingFor,
} from './pod-status.ts';
import { PodWatch } from './pod-watch.ts';
import { parseUsage, READ_USAGE } from './usage.ts';

/** A Pod's status tells of a dead container only seconds after its processes are gone. */
const STATUS_LAG_MS = 8000;

const fail = (error: unknown): never => {
  throw clusterError(error);
};

export class KubernetesDriver implements SandboxDriver {
  readonly isolated = true;
  readonly hasShell = true;
  readonly workspace = WORKSPACE;
  readonly door: SupervisorDoor;
  readonly disk = podDisk((id) => this.readPod(id).then(isRunning, fail), this.spawn.bind(this));
  private readonly cluster: Cluster;
  private readonly labelSelector: string;
  private readonly watch: PodWatch;
  /** By image. Learning one costs a Pod. */
  private readonly imageHomes = new Map<string, string>();

  constructor(
    settings: SandboxSettings,
    private readonly instanceId: string,
    hostEnv: Environment,
  ) {
    this.cluster = connectCluster(settings.kubernetes, hostEnv);
    this.labelSelector = `${INSTANCE_LABEL}=${instanceId}`;
    this.watch = new PodWatch(this.cluster, this.labelSelector);
    const readPod = (id: SandboxId) => this.readPod(id).catch(fail);
    this.door = settings.supervisor ? podDoor(instanceId, readPod, this.spawn.bind(this)) : CLOSED_DOOR;
  }

  start(spec: SandboxSpec, onProgress: OnProgress): Promise<ContainerId> {
    this.watch.open();
    return this.startPod(spec, onProgress).catch(fail);
  }

  async adopt(spec: SandboxSpec): Promise<ContainerId | undefined> {
    const pod = await this.readPod(spec.id).catch(fail);
    if (!pod || hasEnded(pod)) return undefined;
    if (hasTooMuch(pod, spec.settings)) return void (await this.stop(spec.id));
    return this.start(spec, () => {});
  }

  async review(spec: SandboxSpec) {
    const pod = await this.readPod(spec.id).catch(fail);
    return pod && isRunning(pod) ? reviewPod(pod, spec.settings) : undefined;
  }

  openPty(id: SandboxId, command: Command, size: Size) {
    return openPty(this.cluster, this.nameOf(id), command, size).catch(fail);
  }

  spawn(id: SandboxId, command: Command) {
    return spawn(this.cluster, this.nameOf(id), command).catch(fail);
  }

  /** The Pod takes a moment more to go, which only the next start has to wait for. */
  async stop(id: SandboxId): Promise<void> {
    await this.cluster.api.deleteNamespacedPod(this.addressOf(id)).catch(ignoring(404)).catch(fail);
  }

  async remove(id: SandboxId): Promise<void> {
    await this.stop(id);
    await this.cluster.api.deleteNamespacedPersistentVolumeClaim(this.addressOf(id)).catch(ignoring(404)).catch(fail);
  }

  /** A pending Pod counts as running: if it is adopted, it is also given up on in time. */
  async list() {
    const { api, namespace } = this.cluster;
    const query = { namespace, labelSelector: this.labelSelector };
    const [pods, claims] = await Promise.all([
      api.listNamespacedPod(query),
      api.listNamespacedPersistentVolumeClaim(query),
    ]).catch(fail);
    const idOf = ({ metadata }: { metadata?: V1ObjectMeta }) => metadata?.labels?.[SANDBOX_LABEL] ?? '';
    const running = new Set(pods.items.filter((pod) => !hasEnded(pod)).map(idOf));
    const stored = claims.items.filter(({ metadata }) => !metadata?.deletionTimestamp).map(idOf);
    return [...new Set([...running, ...stored])].map((id) => ({ id, running: running.has(id) }));
  }

  async usage(id: SandboxId) {
    return parseUsage((await this.spawn(id, READ_USAGE).then(collect)).stdout);
  }

  async diagnose(id: SandboxId): Promise<SandtermError | undefined> {
    const name = this.nameOf(id);
    const deadline = Date.now() + STATUS_LAG_MS;
    try {
      for (;;) {
        const changed = this.watch.nextChange(name);
        const pod = await this.readPod(id);
        if (!isRunning(pod)) return causeOfEnd(pod ?? this.watch.lastWordsOf(name));
        if (await this.answers(id)) return undefined;
        if (isNodeSilent(pod)) return new SandtermError('SANDBOX_UNAVAILABLE', "The sandbox's node does not answer.");
        if (Date.now() > deadline) return undefined;
        await changed;
      }
    } catch (error) {
      return clusterError(error);
    }
  }

  close(): void {
    this.watch.close();
  }

  /** Reads, takes the one step that is due, and reads again: so it carries on from whatever state it finds. */
  private async startPod(spec: SandboxSpec, onProgress: OnProgress): Promise<ContainerId> {
    const { id } = spec;
    const { startTimeout } = spec.settings.kubernetes;
    const deadline = Date.now() + startTimeout;
    let changed = this.watch.nextChange(this.nameOf(id));
    let pod = await this.readPod(id);
    let isAwaited = false;
    let progress = '';
    const failures: Failures = {};
    while (!(await this.isReady(spec, pod))) {
      isAwaited ||= !!pod && !hasEnded(pod);
      // A Pod cannot be changed, so it makes way for one without what failed, or without a right that was taken away.
      const runtime: Failures['runtime'] = isAwaited && pod ? runtimeFailure(pod) : undefined;
      const entrypoint: Failures['entrypoint'] = isAwaited ? entrypointFailure(pod) : undefined;
      Object.assign(failures, runtime && { runtime }, entrypoint && { entrypoint });
      const imageHome: string | undefined = isAwaited ? missingHome(pod) : undefined;
      if (imageHome) this.imageHomes.set(spec.settings.image, imageHome);
      if (runtime || entrypoint || imageHome || (pod && hasTooMuch(pod, spec.settings))) isAwaited = false;
      const failure = isAwaited && (pod ? startFailure(pod) : causeOfEnd(this.watch.lastWordsOf(this.nameOf(id))));
      if (failure) return this.giveUp(id, failure);

      let step = 'Waiting for the last sandbox to go…';
      if (!pod && (await this.create(spec, failures))) [isAwaited, step] = [true, 'Starting your sandbox…'];
      else if (pod && isAwaited) step = waitingFor(pod);
      else if (pod && !pod.metadata?.deletionTimestamp) await this.stop(id);
      if (step !== progress) onProgress(step);
      progress = step;

      // An API server that restarts meanwhile is waited for too.
      for (let hasRead = false; !hasRead; ) {
        await changed;
        changed = this.watch.nextChange(this.nameOf(id));
        try {
          [pod, hasRead] = [await this.readPod(id), true];
        } catch (error) {
          if (Date.now() > deadline) throw error;
        }
      }
      if (Date.now() > deadline && !(await this.isReady(spec, pod)))
        return this.giveUp(id, await this.tooSlow(startTimeout, progress, pod));
    }
    return pod?.metadata?.uid as ContainerId;
  }

  /** A Pod's status says that it runs while its entrypoint is still at work, and for some seconds after that has failed. */
  private async isReady({ id, settings }: SandboxSpec, pod?: V1Pod): Promise<boolean> {
    if (!pod || !isRunning(pod) || hasTooMuch(pod, settings)) return false;
    return !runsEntrypoint(pod) || !!(await awaitEntrypoint((command) => this.spawn(id, command)));
  }

  /** False if it has to be tried again, as while a deleted claim still holds the name. "Already exists" is success. */
  private async create(spec: SandboxSpec, failures: Failures): Promise<boolean> {
    const { id } = spec;
    const { api, namespace } = this.cluster;
    const metadata = { name: this.nameOf(id), labels: sandboxLabels(this.instanceId, id) };
    // Read first: a full quota refuses even a claim that exists.
    const claim = await api.readNamespacedPersistentVolumeClaim(this.addressOf(id)).catch(ignoring(404));
    if (claim?.metadata?.deletionTimestamp) return false;
    if (!claim) {
      const body = claimManifest(metadata, spec.settings);
      if (!(await wasCreated(api.createNamespacedPersistentVolumeClaim({ namespace, body })))) return false;
    }
    const body = podManifest(metadata, spec.settings, {
      ...failures,
      imageHome: this.imageHomes.get(spec.settings.image),
    });
    return wasCreated(api.createNamespacedPod({ namespace, body }));
  }

  /** The Pod would hold its quota, and keep the settings that it failed with. */
  private async giveUp(id: SandboxId, cause: SandtermError): Promise<never> {
    await this.stop(id).catch(() => {});
    throw cause;
  }

  /** A volume that cannot be made or mounted shows only in events. The Pod and its claim share a name. */
  private async tooSlow(timeoutMs: number, progress: string, pod?: V1Pod): Promise<SandtermError> {
    const { api, namespace } = this.cluster;
    const fieldSelector = `involvedObject.name=${pod?.metadata?.name},type=Warning,reason!=FailedScheduling`;
    const events = await api.listNamespacedEvent({ namespace, fieldSelector }).catch(() => undefined);
    // Those of earlier Pods are stale, and so are the claim's once the Pod has a node.
    const warning = events?.items.findLast(({ involvedObject: { kind, uid } }) =>
      kind === 'Pod' ? uid === pod?.metadata?.uid : !pod?.spec?.nodeName,
    )?.message;
    const seconds = Math.round(timeoutMs / 1000);
    const problem = `The sandbox did not start within ${seconds} s. ${progress} ${warning?.slice(0, 500) ?? ''}`;
    return new SandtermError('SANDBOX_UNAVAILABLE', problem.trim());
  }

  private answers(id: SandboxId): Promise<boolean> {
    return this.spawn(id, { argv: ['true'], hasNoInput: true })
      .then(collect)
      .then(({ code }) => code === 0)
      .catch(() => false);
  }

  private readPod(id: SandboxId): Promise<V1Pod | undefined> {
    return this.cluster.api.readNamespacedPod(this.addressOf(id)).catch(ignoring(404));
  }

  private nameOf(id: SandboxId): string {
    return sandboxName(this.instanceId, id);
  }

  private addressOf(id: SandboxId) {
    return { name: this.nameOf(id), namespace: this.cluster.namespace };
  }
}
