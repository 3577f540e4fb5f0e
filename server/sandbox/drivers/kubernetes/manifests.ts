// What a sandbox is in the cluster: one Pod, at the `restricted` Pod Security level, and one claim.
import type { V1Container, V1ObjectMeta, V1PersistentVolumeClaim, V1Pod } from '@kubernetes/client-node';
import type { SandboxSettings } from '../../../config/schema.ts';
import type { Review } from '../../driver.ts';
import { ARRIVE, ENTRYPOINT_VARIABLE, runningBeside } from '../../entrypoint/entrypoint.ts';
import { fittingCommand, HOME, PROFILE_FILE, secondHomes, WORKSPACE } from '../../environment/image-user.ts';
import { foldersAround } from '../../paths.ts';
import { RECIPE_LABEL, recipeOf } from '../../recipe.ts';
import { hasNarrowed, RIGHTS_RECORD, recordRights } from '../../rights.ts';
import { SHARED_MEMORY, sharedMemoryBytes } from '../../shared-memory.ts';
import { RUNTIME_MOUNT } from '../../supervisor/pipe.ts';

export const CONTAINER = 'sandbox';
/** Names the volume that the supervisor runs from, and the init container that fills it. */
export const RUNTIME_VOLUME = 'runtime';
/** An annotation: why no init container fills that volume. */
export const RUNTIME_PROBLEM = 'sandterm.runtime-problem';
/** NAME=value lines. A Pod's `env` is fixed before anything has seen the image, so each exec reads these. */
export const VARIABLES_FILE = '/etc/sandterm-variables';
/** What the first init container writes, and where each is mounted. */
const USER_FILES = { passwd: '/etc/passwd', group: '/etc/group', profile: PROFILE_FILE, variables: VARIABLES_FILE };
const VOLUME = 'files';
/** The chart's NetworkPolicies select on it. */
const NETWORK_LABEL = 'sandterm.network';
const STOP_GRACE_SECONDS = 2;
/** Waits for ever on an input that nobody writes to, with nothing but sh. */
const IDLE = ['sh', '-c', 'exec >/dev/null 2>&1; read -r _'];

/** What went wrong in the last Pod, and so what the next one does without. */
export interface Failures {
  /** Why the init container that brings the supervisor failed. */
  runtime?: string;
  /** The home folder of the image's user, where the Pod had no mount. */
  imageHome?: string;
  /** How the image's entrypoint ended, and the Pod with it. */
  entrypoint?: { exitCode: number; message?: string };
}

export function claimManifest(metadata: V1ObjectMeta, { kubernetes }: SandboxSettings): V1PersistentVolumeClaim {
  return {
    metadata,
    spec: {
      accessModes: ['ReadWriteOnce'],
      storageClassName: kubernetes.storageClass,
      resources: { requests: { storage: `${kubernetes.storageSize}` } },
    },
  };
}

function confined({ image, cpus, memory, kubernetes }: SandboxSettings): Omit<V1Container, 'name'> {
  const { requests, ephemeralStorage, imagePullPolicy } = kubernetes;
  const cores = (count: number) => `${Math.round(count * 1000)}m`;
  return {
    image,
    imagePullPolicy,
    securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } },
    resources: {
      limits: { cpu: cores(cpus), memory: `${memory}`, 'ephemeral-storage': `${ephemeralStorage}` },
      // A request above its limit is refused, and a missing one would reserve the whole limit.
      requests: {
        cpu: cores(Math.min(requests.cpus, cpus)),
        memory: `${Math.min(requests.memory, memory)}`,
        'ephemeral-storage': '0',
      },
    },
  };
}

export const hasRuntime = ({ spec }: V1Pod): boolean => !!spec?.volumes?.some(({ name }) => name === RUNTIME_VOLUME);

export const runtimeImageOf = ({ spec }: V1Pod): string | undefined =>
  spec?.initContainers?.find(({ name }) => name === RUNTIME_VOLUME)?.image;

/** Whether it has a right that these settings do not give. */
export function hasTooMuch({ metadata }: V1Pod, settings: SandboxSettings): boolean {
  const network = (metadata?.labels?.[NETWORK_LABEL] ?? 'internet') as SandboxSettings['network'];
  // The chart's policy may open DNS and the gateway's Service to `gateway`, and never does to `allowlist`.
  if (network === 'gateway' && settings.network === 'allowlist') return true;
  return hasNarrowed(metadata?.annotations?.[RIGHTS_RECORD], network, settings);
}

/** Whether its first process is the image's own, so that the Pod ends with it. */
export const runsEntrypoint = (pod?: V1Pod): boolean => !!pod?.spec && !pod.spec.containers[0]?.command;

/** A Pod beside the one that these settings would make. */
export function reviewPod(pod: V1Pod, settings: SandboxSettings): Review {
  const labels = pod.metadata?.labels ?? {};
  const outdated: Review['outdated'] = [];
  if (labels[RECIPE_LABEL] !== recipeOf('kubernetes', settings)) outdated.push('config');
  if (settings.supervisor && !hasRuntime(pod)) outdated.push('supervisor');
  return { mustStop: hasTooMuch(pod, settings), outdated };
}

/** What a Pod needs for its supervisor. Where no init container can bring that, door.ts does. */
function runtimeParts(settings: SandboxSettings, failure?: string) {
  if (!settings.supervisor) return { volumes: [], mounts: [], initContainers: [] };
  const problem = settings.supervisorImage ? failure : 'No image is set for it.';
  const mount = { name: RUNTIME_VOLUME, mountPath: RUNTIME_MOUNT };
  const installer: V1Container = {
    ...confined(settings),
    name: RUNTIME_VOLUME,
    image: settings.supervisorImage,
    command: ['node', '/app/dist/supervisor/install.js', RUNTIME_MOUNT],
    terminationMessagePolicy: 'FallbackToLogsOnError',
    volumeMounts: [mount],
  };
  return {
    annotations: problem ? { [RUNTIME_PROBLEM]: problem } : undefined,
    volumes: [{ name: RUNTIME_VOLUME, emptyDir: {} }],
    mounts: [{ ...mount, readOnly: !problem }],
    initContainers: problem ? [] : [installer],
  };
}

/** The kubelet reads $$ and $(NAME) in a command. */
const literally = (argv: string[]) => argv.map((word) => word.replaceAll('$', '$$$$'));

/** The cluster does not tell an image's ENTRYPOINT, so it can only be the first process. */
function firstProcess({ entrypoint }: SandboxSettings, failure: Failures['entrypoint']): Partial<V1Container> {
  if (!entrypoint) return { command: IDLE };
  if (!failure) return { args: literally(ARRIVE), terminationMessagePolicy: 'FallbackToLogsOnError' };
  // In its place, one that ends in the same way and harms nothing, so that the user is told as on Docker.
  const said = (failure.message ?? '').replaceAll('\0', '');
  const replay = ['sh', '-c', 'printf %s "$1"; exit "$2"', 'sh', said, `${failure.exitCode}`];
  return { command: literally(runningBeside(replay)) };
}

/** Mounts of one claim share a volume: a Pod that names a claim twice never starts. */
function claimParts({ mounts }: SandboxSettings) {
  const claims = [...new Set(mounts.map(({ source }) => source))];
  const nameOf = (claim: string) => `mount-${claims.indexOf(claim)}`;
  const isReadOnly = (claim: string) => mounts.every(({ source, readOnly }) => readOnly || source !== claim);
  return {
    volumes: claims.map((claimName) => ({
      name: nameOf(claimName),
      persistentVolumeClaim: { claimName, readOnly: isReadOnly(claimName) },
    })),
    mounts: mounts.map(({ source, target, readOnly }) => ({ name: nameOf(source), mountPath: target, readOnly })),
    folders: Object.entries({ workspace: WORKSPACE, home: HOME }).flatMap(([subPath, top]) =>
      foldersAround(mounts, top).map((way) => `${subPath}/${way}`),
    ),
  };
}

/** The claim has the same name as the Pod. */
export function podManifest(
  metadata: V1ObjectMeta & { name: string },
  settings: SandboxSettings,
  failures: Failures = {},
): V1Pod {
  const runtime = runtimeParts(settings, failures.runtime);
  const claims = claimParts(settings);
  const { kubernetes } = settings;
  const [uid, gid] = settings.user.split(':').map(Number);
  return {
    metadata: {
      ...metadata,
      labels: {
        ...metadata.labels,
        [NETWORK_LABEL]: settings.network,
        [RECIPE_LABEL]: recipeOf('kubernetes', settings),
      },
      annotations: {
        ...kubernetes.podAnnotations,
        ...metadata.annotations,
        ...runtime.annotations,
        [RIGHTS_RECORD]: recordRights(settings),
      },
    },
    spec: {
      hostname: 'sandbox',
      // A container that has died stays dead, so that its status can say why.
      restartPolicy: 'Never',
      terminationGracePeriodSeconds: STOP_GRACE_SECONDS,
      automountServiceAccountToken: false,
      enableServiceLinks: false,
      // Makes the Pod's pause process PID 1, which reaps zombies.
      shareProcessNamespace: true,
      securityContext: {
        runAsNonRoot: true,
        runAsUser: uid,
        runAsGroup: gid,
        fsGroup: gid,
        // Otherwise every start makes every file group-writable, private keys included.
        fsGroupChangePolicy: 'OnRootMismatch',
        seccompProfile: { type: 'RuntimeDefault' },
      },
      runtimeClassName: kubernetes.runtimeClass,
      nodeSelector: kubernetes.nodeSelector,
      tolerations: kubernetes.tolerations,
      imagePullSecrets: kubernetes.imagePullSecrets.map((name) => ({ name })),
      volumes: [
        { name: VOLUME, persistentVolumeClaim: { claimName: metadata.name } },
        { name: 'user', emptyDir: {} },
        { name: 'shm', emptyDir: { medium: 'Memory', sizeLimit: `${sharedMemoryBytes(settings)}` } },
        ...claims.volumes,
        ...runtime.volumes,
      ],
      initContainers: [
        {
          ...confined(settings),
          name: 'folders',
          command: literally([
            ...fittingCommand('kubernetes', settings.user, { id: settings.image }),
            '/volume',
            '/.sandterm-user',
            failures.imageHome ?? '',
            ...claims.folders,
          ]),
          terminationMessagePolicy: 'FallbackToLogsOnError',
          volumeMounts: [
            { name: VOLUME, mountPath: '/volume' },
            { name: 'user', mountPath: '/.sandterm-user' },
          ],
        },
        ...runtime.initContainers,
      ],
      containers: [
        {
          ...confined(settings),
          name: CONTAINER,
          ...firstProcess(settings, failures.entrypoint),
          stdin: true,
          workingDir: WORKSPACE,
          env: [
            { name: 'HOME', value: HOME },
            ...(settings.entrypoint ? [{ name: ENTRYPOINT_VARIABLE, value: '1' }] : []),
          ],
          volumeMounts: [
            { name: VOLUME, mountPath: WORKSPACE, subPath: 'workspace' },
            ...[HOME, ...secondHomes(failures.imageHome, settings)].map((mountPath) => ({
              name: VOLUME,
              mountPath,
              subPath: 'home',
            })),
            ...Object.entries(USER_FILES).map(([subPath, mountPath]) => ({
              name: 'user',
              mountPath,
              subPath,
              readOnly: true,
            })),
            { name: 'shm', mountPath: SHARED_MEMORY },
            ...claims.mounts,
            ...runtime.mounts,
          ],
        },
      ],
    },
  };
}
