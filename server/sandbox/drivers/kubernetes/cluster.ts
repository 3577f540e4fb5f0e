// The way to the API server, and its failures in plain words.
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  ApiException,
  CoreV1Api,
  createConfiguration,
  KubeConfig,
  type RequestContext,
  ServerConfiguration,
  wrapHttpLibrary,
} from '@kubernetes/client-node';
import type { KubernetesSettings } from '../../../config/kubernetes.ts';
import type { Environment } from '../../../config/schema.ts';
import { SandtermError } from '../../../protocol/errors.ts';

/** The client would wait for ever on an API server that accepts and never answers. */
export const REQUEST_TIMEOUT_MS = 15_000;

export interface Cluster {
  config: KubeConfig;
  api: CoreV1Api;
  server: string;
  namespace: string;
}

/** Not loadFromDefault(): with no config, that sends everything to whatever listens on localhost:8080. */
function loadKubeConfig({ kubeconfig, context }: KubernetesSettings, hostEnv: Environment): KubeConfig {
  const config = new KubeConfig();
  const named = kubeconfig ?? hostEnv.KUBECONFIG;
  if (!named && hostEnv.KUBERNETES_SERVICE_HOST) config.loadFromCluster();
  else {
    const files = named ? named.split(delimiter).filter(Boolean) : [join(hostEnv.HOME ?? homedir(), '.kube', 'config')];
    for (const file of files) {
      const part = new KubeConfig();
      part.loadFromFile(file);
      config.mergeConfig(part, !!config.currentContext);
    }
  }
  if (context) config.setCurrentContext(context);
  return config;
}

/** A busy API server turns a request away with 429, untouched, and says when to come again. */
async function send(request: RequestContext) {
  const deadline = Date.now() + REQUEST_TIMEOUT_MS;
  request.setSignal(AbortSignal.timeout(REQUEST_TIMEOUT_MS));
  for (;;) {
    const response = await createConfiguration().httpApi.send(request).toPromise();
    const waitMs = 1000 * (Number(response.headers['retry-after']) || 1);
    if (response.httpStatusCode !== 429 || Date.now() + waitMs >= deadline) return response;
    await response.body.text();
    await sleep(waitMs);
  }
}

export function connectCluster(settings: KubernetesSettings, hostEnv: Environment): Cluster {
  try {
    const config = loadKubeConfig(settings, hostEnv);
    const server = config.getCurrentCluster()?.server;
    if (!server) throw new Error(`the context "${config.currentContext ?? ''}" names no cluster`);
    const baseServer = new ServerConfiguration(server, {});
    const api = new CoreV1Api(
      createConfiguration({ baseServer, authMethods: { default: config }, httpApi: wrapHttpLibrary({ send }) }),
    );
    return { config, api, server, namespace: settings.namespace };
  } catch (error) {
    // The lines after the first quote the file, which holds credentials.
    const problem = (error as Error).message.split('\n')[0];
    const fix = 'Set sandbox.kubernetes.kubeconfig and context, or run the server in the cluster.';
    throw new SandtermError('INVALID_CONFIG', `Cannot use the kubeconfig: ${problem}. ${fix}`);
  }
}

/** For `.catch()`: these HTTP statuses give undefined. */
export const ignoring =
  (...statuses: number[]) =>
  (error: unknown): undefined => {
    if (!(error instanceof ApiException && statuses.includes(error.code))) throw error;
  };

/** Whether the object exists now. A 409 is "already exists", or else a race to update the quota, which made nothing. */
export const wasCreated = (creating: Promise<unknown>): Promise<boolean> =>
  creating.then(
    () => true,
    (error) => {
      ignoring(409)(error);
      return /"reason":\s*"AlreadyExists"/.test(String(error.body));
    },
  );

/** The body is a Status in JSON, or a proxy's own text. */
function messageOf(body: unknown): string {
  try {
    return JSON.parse(String(body)).message.slice(0, 500);
  } catch {
    return String(body).slice(0, 500);
  }
}

export function refusal(status: number, body: unknown): SandtermError {
  const said = messageOf(body);
  const quota = /exceeded quota: (.*)/.exec(said)?.[1];
  if (quota) {
    const advice = 'Try again when another sandbox has stopped, or ask an admin.';
    return new SandtermError('LIMIT_REACHED', `The cluster's quota for sandboxes is used up (${quota}). ${advice}`);
  }
  if (status === 401) {
    return new SandtermError('SANDBOX_UNAVAILABLE', "The cluster does not accept the server's credentials.");
  }
  return new SandtermError('SANDBOX_UNAVAILABLE', `The cluster refused a request of the server's: ${said}`);
}

export function clusterError(cause: unknown): SandtermError {
  if (cause instanceof SandtermError) return cause;
  if (cause instanceof ApiException) return refusal(cause.code, cause.body);
  const { name, code, message } = cause as NodeJS.ErrnoException;
  const why = name === 'AbortError' ? 'it did not answer in time' : (code ?? message);
  return new SandtermError('SANDBOX_UNAVAILABLE', `Cannot reach the Kubernetes API server: ${why}.`, { cause });
}
