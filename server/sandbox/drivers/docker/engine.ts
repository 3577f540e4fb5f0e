// Reaching the Docker engine, and saying in plain words why it failed.
import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import Docker from 'dockerode';
import type { Environment } from '../../../config/schema.ts';
import { SandtermError } from '../../../protocol/errors.ts';

/** An engine that is up answers in milliseconds. A socket that accepts and then hangs must not hang its users. */
const PING_TIMEOUT_MS = 10_000;

export interface Engine {
  api: Docker;
  /** In the form of DOCKER_HOST, so that the docker command reaches the same engine. */
  address: string;
}

function usualAddress({ XDG_RUNTIME_DIR }: Environment): string {
  if (process.platform === 'win32') return 'npipe:////./pipe/docker_engine';
  const sockets = ['/var/run/docker.sock', join(homedir(), '.docker/run/docker.sock')];
  if (XDG_RUNTIME_DIR) sockets.push(join(XDG_RUNTIME_DIR, 'docker.sock'));
  return `unix://${sockets.find(existsSync) ?? sockets[0]}`;
}

function optionsFor(address: string, { DOCKER_CERT_PATH }: Environment): Docker.DockerOptions {
  const socketPath = /^(?:unix|npipe):\/\/(.+)/.exec(address)?.[1];
  if (socketPath) return { socketPath, host: undefined };
  if (!address.startsWith('tcp://') || !URL.canParse(address)) {
    throw new SandtermError('INVALID_CONFIG', `The engine's address must begin with unix://, npipe:// or tcp://.`);
  }
  const { hostname: host, port } = new URL(address);
  if (!DOCKER_CERT_PATH) return { host, port: port || 2375, protocol: 'http' };
  const [ca, cert, key] = ['ca', 'cert', 'key'].map((name) => readFileSync(join(DOCKER_CERT_PATH, `${name}.pem`)));
  return { host, port: port || 2376, protocol: 'https', ca, cert, key };
}

/** No API version is pinned: new engines refuse old versions, and old ones refuse new. */
export function connectEngine(configured: string | undefined, env: Environment): Engine {
  const address = configured ?? (env.DOCKER_HOST || usualAddress(env));
  return { address, api: new Docker(optionsFor(address, env)) };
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

export function engineError(cause: unknown): SandtermError {
  if (cause instanceof SandtermError) return cause;
  const { code, message, json } = cause as NodeJS.ErrnoException & { json?: { message?: string } };
  const fix = code === 'EACCES' ? "Let the server's user open its socket (the docker group)" : 'Start it';
  const text = statusOf(cause)
    ? `The Docker engine refused: ${(json?.message ?? message).trim()}`
    : `The Docker engine is not answering (${code ?? message}). ${fix}, then try again.`;
  return new SandtermError('SANDBOX_UNAVAILABLE', text, { cause });
}
