// Streams a file out of the sandbox, or a folder as a .tar.gz.
import { posix } from 'node:path';
import { SandtermError } from '../../protocol/errors.ts';
import type { Sandbox } from '../sandbox.ts';
import { ask, errorsOf, failure, locate, script } from './script.ts';

// Prints a file's size, or nothing for a folder. A download that has begun can no longer say why it fails, so a
// folder is first searched for anything that tar could not read. Only root can read a volume's lost+found.
const INSPECT = `[ -e "$1" ] || refuse missing
[ -f "$1" ] || [ -d "$1" ] || refuse special
[ -r "$1" ] || refuse unreadable
[ -d "$1" ] || exec stat -L $format $size "$1"
cd "$1" || refuse unreadable
culprit=$(find . -path ./lost+found -prune -o \\( -type f -o -type d \\) \\( ! -user "$(id -u)" -o ! -perm -400 \\) \\
  -exec sh -c 'for each; do [ -r "$each" ] || echo "$each"; done' sh {} + 2>/dev/null | head -n 1)
[ -z "$culprit" ] || refuse unreadable "\${1%/}/\${culprit#./}"`;

const READ_FILE = 'cat "$1"';
// GNU tar would read a backslash in the name as an escape, and macOS would add ._ files.
const READ_FOLDER = `cd -P "$1" && name=\${PWD##*/} && cd .. || exit 4
[ -e "./$name/lost+found" ] && skip='--exclude lost+found' || skip=
TAR_OPTIONS=--no-unquote COPYFILE_DISABLE=1 tar -czf - $skip "./$name"`;
// Docker holds up a container's other execs while a dead process's output goes unread. So a reader stays alive until
// this mark, which queues behind its output, has reached the server, however slow the download is.
// last-output.ts only races Docker's two seconds, and an archive that lost that race would look whole.
const SENT = '[sent]';
const linger = (reader: string) => `${reader}\ncode=$?; printf '${SENT}' >&2; read -r _; exit $code`;
/** GNU tar then exits with 1, though the archive is sound. */
const CHANGED_MEANWHILE = /changed as we read it|removed before we read it/;

export interface Download {
  path: string;
  /** To save it under. */
  name: string;
  isFolder: boolean;
  /** Unknown for a folder, and for a file that claims to be empty, as those in /proc do. */
  bytes?: number;
}

/** Refuses what could not be downloaded whole. */
export async function inspect(sandbox: Sandbox, given: string): Promise<Download> {
  const path = locate(sandbox, given);
  const size = await ask(sandbox, INSPECT, path);
  const name = posix.basename(path) || 'sandbox';
  if (!size) return { path, name: `${name}.tar.gz`, isFolder: true };
  return { path, name, isFolder: false, bytes: Number(/^\d{1,15}$/m.exec(size)?.[0]) || undefined };
}

/** Throws in place of ending if the content is not whole. A file that grows meanwhile is cut at `bytes`. */
export async function* read(sandbox: Sandbox, { path, isFolder, bytes }: Download, signal: AbortSignal) {
  const process = await sandbox.spawn(script(linger(isFolder ? READ_FOLDER : READ_FILE), path));
  const dismiss = () => process.errorText().endsWith(SENT) && process.input.end();
  process.channel.errors.on('data', dismiss);
  dismiss();
  const end = () => {
    // First, for the same reason: nobody will read the rest.
    process.channel.close();
    void process.end();
  };
  signal.addEventListener('abort', end);
  try {
    signal.throwIfAborted();
    let left = bytes ?? Number.POSITIVE_INFINITY;
    for await (const chunk of process.output as AsyncIterable<Buffer>) {
      yield chunk.subarray(0, left);
      left -= chunk.length;
      if (left <= 0) return;
    }
    const { code, cause } = await process.ended;
    signal.throwIfAborted();
    if (cause) throw cause;
    const said = await errorsOf(process);
    if (code !== 0 && !(code === 1 && CHANGED_MEANWHILE.test(said))) throw failure(path, said.replace(SENT, ''));
    if (bytes) throw new SandtermError('CONFLICT', `${path} shrank while it was read.`);
  } finally {
    signal.removeEventListener('abort', end);
    end();
  }
}
