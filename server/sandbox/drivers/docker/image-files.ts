// Replacing files of the image, such as /etc/passwd, in a container that has not started yet.
import type Docker from 'dockerode';
import { pack } from 'tar-stream';

export async function putFiles(
  container: Docker.Container,
  files: Record<string, string>,
  mode = 0o644,
): Promise<void> {
  if (!Object.keys(files).length) return;
  const archive = pack();
  for (const [path, text] of Object.entries(files)) archive.entry({ name: path.slice(1), mode }, text);
  archive.finalize();
  await container.putArchive(archive, { path: '/' });
}
