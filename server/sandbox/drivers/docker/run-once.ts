// A throwaway container with no network, for one job of the server's.
import type Docker from 'dockerode';
import { unlessAborted } from '../../waits.ts';
import { ignoring } from './engine.ts';

async function run<Result>(
  docker: Docker,
  options: Docker.ContainerCreateOptions,
  read: (container: Docker.Container, code: number) => Promise<Result>,
  { archive, signal = new AbortController().signal }: { archive?: NodeJS.ReadableStream; signal?: AbortSignal },
): Promise<Result> {
  signal.throwIfAborted();
  const remove = () => docker.getContainer(`${options.name}`).remove({ force: true, v: true }).catch(ignoring(404));
  // A server that was killed may have left one.
  await remove();
  const confined = { NetworkMode: 'none', CapDrop: ['ALL'], SecurityOpt: ['no-new-privileges'] };
  const container = await docker.createContainer({
    ...options,
    WorkingDir: '/',
    Tty: true,
    Healthcheck: { Test: ['NONE'] },
    HostConfig: { ...confined, ...options.HostConfig },
  });
  try {
    if (archive) await container.putArchive(archive, { path: '/' });
    await container.start();
    return await read(container, (await unlessAborted(container.wait(), signal)).StatusCode);
  } finally {
    await remove();
  }
}

/** Resolves with its last words if it fails. `archive` is unpacked into it first. */
export function runOnce(
  docker: Docker,
  options: Docker.ContainerCreateOptions,
  archive?: NodeJS.ReadableStream,
): Promise<string | undefined> {
  const lastWords = async (container: Docker.Container, code: number) =>
    code === 0 ? undefined : `${await container.logs({ stdout: true, stderr: true, tail: 3 })}`.trim();
  return run(docker, options, lastWords, { archive });
}

/** All that it printed, however it ended. `signal` ends it, and rejects. */
export function outputOf(
  docker: Docker,
  options: Docker.ContainerCreateOptions,
  signal?: AbortSignal,
): Promise<string> {
  // The engine's own choice may be one that cannot be read back.
  const HostConfig = { ...options.HostConfig, LogConfig: { Type: 'json-file', Config: {} } };
  return run(docker, { ...options, HostConfig }, async (container) => `${await container.logs({ stdout: true })}`, {
    signal,
  });
}

/** Removes every container that has all of these labels, with its anonymous volumes. */
export async function removeLabelled(docker: Docker, labels: Record<string, string>): Promise<void> {
  const label = Object.entries(labels).map((pair) => pair.join('='));
  for (const { Id } of await docker.listContainers({ all: true, filters: { label } }))
    await docker.getContainer(Id).remove({ force: true, v: true }).catch(ignoring(404));
}
