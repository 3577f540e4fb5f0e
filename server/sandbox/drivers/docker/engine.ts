// Reaching the Docker engine, and saying in plain words why it failed.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import Docker from 'dockerode';
import type { Environment } from '../../../config/schema.ts';
import { SandtermError } from '../../../protocol/errors.ts';
import { type Endpoint, findEndpoint } from './endpoint.ts';
import { SshAgent } from './ssh-agent.ts';

/** An engine that is up answers in milliseconds. A socket that accepts and then hangs must not hang its users. */
const PING_TIMEOUT_MS = 10_000;
/** An engine can hang on one container, and a round of checks must still get to the others. */
export const STUCK_AFTER_MS = 60_000;

export interface Engine extends Endpoint {
  api: Docker;
}

function optionsFor({ address, certFolder }: Endpoint, env: Environment): Docker.DockerOptions {
  const socketPath = /^(?:unix|npipe):\/\/(.+)/.exec(address)?.[1];
  // No keep-alive. An engine that shuts down closes its socket but serves open connections, and a container that it
  // starts then can be left half made.
  if (socketPath) return { socketPath, host: undefined, headers: { Connection: 'close' } };
  if (!/^(tcp|ssh):\/\/./.test(address) || !URL.canParse(address)) {
    const problem = "The engine's address must begin with unix://, npipe://, tcp:// or ssh://.";
    throw new SandtermError('INVALID_CONFIG', problem);
  }
  const url = new URL(address);
  const { hostname: host, port } = url;
  if (url.protocol === 'ssh:')
    return { host: 'docker', port: 80, agent: new SshAgent(url, env) } as Docker.DockerOptions;
  if (!certFolder) return { host, port: port || 2375 };
  const [ca, cert, key] = ['ca', 'cert', 'key']
    .map((name) => join(certFolder, `${name}.pem`))
    .map((file) => (existsSync(file) ? readFileSync(file) : undefined));
  return { host, port: port || 2376, protocol: 'https', ca, cert, key };
}

/** No API version is pinned: new engines refuse old versions, and old ones refuse new. */
export function connectEngine(configured: string | undefined, env: Environment): Engine {
  const endpoint = findEndpoint(configured, env);
  // Unless it is told, dockerode takes the protocol from process.env.
  return { ...endpoint, api: new Docker({ protocol: 'http', ...optionsFor(endpoint, env) }) };
}

/** Its containers' root is the user who runs it, and no other uid of theirs exists on the host. */
export async function isRootless({ api }: Engine): Promise<boolean> {
  const { SecurityOptions }: { SecurityOptions?: string[] } = await api.info();
  return SecurityOptions?.includes('name=rootless') ?? false;
}

export async function ping({ api }: Engine): Promise<void> {
  await (api.ping as (options: object) => Promise<unknown>)({ abortSignal: AbortSignal.timeout(PING_TIMEOUT_MS) });
}

const statusOf = (error: unknown): number | undefined => (error as { statusCode?: number }).statusCode;

/** For `.catch`: these answers mean that the work is already done, or that the thing is not there. */
export const ignoring =
  (...statuses: number[]) =>
  (error: unknown): undefined => {
    if (!statuses.includes(statusOf(error) ?? 0)) throw error;
  };

export function inspectIfThere(container: Docker.Container): Promise<Docker.ContainerInspectInfo | undefined> {
  return container.inspect({ abortSignal: AbortSignal.timeout(STUCK_AFTER_MS) }).catch(ignoring(404));
}

export function engineError(cause: unknown): SandtermError {
  if (cause instanceof SandtermError) return cause;
  const { code, message, json } = cause as NodeJS.ErrnoException & { json?: { message?: string } };
  const fix = code === 'EACCES' ? "Let the server's user open its socket (the docker group)" : 'Start it';
  const text = statusOf(cause)
    ? `The Docker engine refused: ${(json?.message ?? message).trim()}`
    : `The Docker engine is not answering (${code ?? message}). ${fix}, then try again.`;
  return new SandtermError('SANDBOX_UNAVAILABLE', text, { cause });
}

/** For `.catch`. */
export function fail(cause: unknown): never {
  throw engineError(cause);
}
