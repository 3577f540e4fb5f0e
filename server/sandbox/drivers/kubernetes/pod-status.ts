// Reading a Pod's status: whether it runs, what it waits for and why it ended, in words for its user.
import type { V1Pod } from '@kubernetes/client-node';
import { SandtermError } from '../../../protocol/errors.ts';
import { imageHomeIn } from '../../environment/image-user.ts';
import { type Failures, RUNTIME_VOLUME, runsEntrypoint, runtimeImageOf } from './manifests.ts';

const PULL_FAILURES = /^(ErrImagePull|ImagePullBackOff|InvalidImageName|ErrImageNeverPull)$/;
const SETUP_FAILURES = /^(CreateContainerConfigError|CreateContainerError|RunContainerError)$/;
const DISRUPTIONS: Record<string, string> = {
  EvictionByEvictionAPI: 'its node is being drained',
  PreemptionByScheduler: 'more important work needed its place',
  DeletionByTaintManager: 'its node is out of service',
  DeletionByPodGC: 'its node is gone',
};

const conditionOf = (pod: V1Pod | undefined, type: string) =>
  pod?.status?.conditions?.find((condition) => condition.type === type);
const mainState = (pod?: V1Pod) => pod?.status?.containerStatuses?.[0]?.state;
const initState = (pod: V1Pod, isRuntime = false) =>
  pod.status?.initContainerStatuses?.find(({ name }) => (name === RUNTIME_VOLUME) === isRuntime)?.state;
const sentence = (text = 'it gave no reason') => `${text.trim().slice(0, 500).replace(/\.$/, '')}.`;

/** Node.js prints its error between an excerpt of the source and a stack. */
export const gistOf = (said?: string): string => sentence(/^\w*Error\b.*/m.exec(said ?? '')?.[0] ?? said);

/** It will never run again, and has to go before the next one can take its name. */
export const hasEnded = (pod: V1Pod): boolean =>
  !!pod.metadata?.deletionTimestamp || /Failed|Succeeded/.test(pod.status?.phase ?? '') || !!mainState(pod)?.terminated;

export const isRunning = (pod?: V1Pod): boolean => !!pod && !hasEnded(pod) && !!mainState(pod)?.running;

/** The status of a silent node's Pods stays as it was, but for this. */
export const isNodeSilent = (pod?: V1Pod): boolean => conditionOf(pod, 'Ready')?.status === 'False';

export function waitingFor(pod: V1Pod): string {
  const scheduled = conditionOf(pod, 'PodScheduled');
  if (scheduled?.status === 'True') return 'Starting your sandbox; its node may have to fetch the image first…';
  if (!scheduled) return 'Waiting for the cluster to choose a node…';
  if (/PersistentVolumeClaim/i.test(scheduled.message ?? '')) return "Waiting for your sandbox's storage…";
  return `No node can take your sandbox yet: ${sentence(scheduled.message?.split(/ (no new claims|preemption:)/)[0])}`;
}

/** Why the init container that brings the supervisor failed, if it did. The sandbox can do without it. */
export function runtimeFailure(pod: V1Pod): string | undefined {
  if (pod.metadata?.deletionTimestamp || conditionOf(pod, 'DisruptionTarget')?.status === 'True') return undefined;
  const { waiting, terminated } = initState(pod, true) ?? {};
  const image = runtimeImageOf(pod);
  if (PULL_FAILURES.test(waiting?.reason ?? '')) {
    return `The cluster could not pull its image ${image}: ${sentence(waiting?.message)}`;
  }
  const failed = SETUP_FAILURES.test(waiting?.reason ?? '') ? waiting : terminated?.exitCode && terminated;
  return failed ? `It could not be copied from ${image}: ${gistOf(failed.message ?? failed.reason)}` : undefined;
}

/** The home folder of the image's user, if the Pod has failed for want of a mount there. */
export function missingHome(pod?: V1Pod): string | undefined {
  return pod && imageHomeIn(initState(pod)?.terminated?.message ?? '');
}

/** How the image's entrypoint ended, if it took the Pod along. The sandbox can do without it. */
export function entrypointFailure(pod?: V1Pod): Failures['entrypoint'] {
  const isDisrupted = pod?.metadata?.deletionTimestamp || conditionOf(pod, 'DisruptionTarget')?.status === 'True';
  return runsEntrypoint(pod) && !isDisrupted ? mainState(pod)?.terminated : undefined;
}

/** Why waiting for this Pod is pointless, if it is. */
export function startFailure(pod: V1Pod): SandtermError | undefined {
  const unavailable = (message: string) => new SandtermError('SANDBOX_UNAVAILABLE', message);
  const image = pod.spec?.containers[0]?.image;
  for (const { waiting, terminated } of [initState(pod) ?? {}, mainState(pod) ?? {}]) {
    if (PULL_FAILURES.test(waiting?.reason ?? '')) {
      return unavailable(`The cluster could not pull the image ${image}: ${sentence(waiting?.message)}`);
    }
    const failed = SETUP_FAILURES.test(waiting?.reason ?? '') ? waiting : terminated?.exitCode && terminated;
    if (failed && !pod.metadata?.deletionTimestamp) {
      return unavailable(`The sandbox could not start from ${image}: ${sentence(failed.message ?? failed.reason)}`);
    }
  }
  return hasEnded(pod) ? causeOfEnd(pod) : undefined;
}

/** `pod` is the last that was seen of it, if anything. */
export function causeOfEnd(pod?: V1Pod): SandtermError {
  const stopped = (how: string) => new SandtermError('SANDBOX_STOPPED', `${how} Files are kept.`);
  const disruption = conditionOf(pod, 'DisruptionTarget');
  if (pod?.status?.reason === 'Evicted' || disruption?.status === 'True') {
    const why = DISRUPTIONS[disruption?.reason ?? ''] ?? pod?.status?.message ?? disruption?.message;
    return stopped(`The cluster evicted the sandbox: ${sentence(why)}`);
  }
  if (!pod || pod.metadata?.deletionTimestamp) return stopped("The sandbox's Pod was deleted from outside.");
  if (mainState(pod)?.terminated?.reason === 'OOMKilled') {
    return new SandtermError('OUT_OF_MEMORY', 'The sandbox ran out of memory and stopped. Files are kept.');
  }
  const entrypoint = entrypointFailure(pod);
  if (entrypoint)
    return stopped(`The image's entrypoint exited with code ${entrypoint.exitCode}: ${sentence(entrypoint.message)}`);
  return stopped(`The sandbox stopped: ${sentence(pod.status?.message ?? 'its first process was ended')}`);
}
