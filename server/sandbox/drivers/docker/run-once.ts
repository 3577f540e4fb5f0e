// A throwaway container with no network, for one job of the server's.
import type Docker from 'dockerode';
import { ignoring } from './engine.ts';

/** Resolves with its last words if it fails. `archive` is unpacked into it first. */
export async function runOnce(
  docker: Docker,
  options: Docker.ContainerCreateOptions,
  archive?: NodeJS.ReadableStream,
): Promise<string | undefined> {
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
    if ((await container.wait()).StatusCode === 0) return undefined;
    return `${await container.logs({ stdout: true, stderr: true, tail: 3 })}`.trim();
  } finally {
    await remove();
  }
}
