// Streams a file into the sandbox. It gets its name only once it is whole.
import { randomBytes } from 'node:crypto';
import { posix } from 'node:path';
import type { Readable } from 'node:stream';
import type { IfExists } from '../../protocol/files.ts';
import { keepTail } from '../run.ts';
import type { Sandbox } from '../sandbox.ts';
import { errorsOf, failure, locate, script } from './script.ts';

const PART_PREFIX = '.sandterm-upload-';
/** Only a script that was killed outright leaves its part behind. The next upload into that folder deletes it. */
const STALE_PART_MINUTES = 10;
/** For a script to clean up after the end of its input, before it is ended. */
const CLEANUP_GRACE_MS = 2000;
const EXTENSION = /(?<=.)(\.tar)?\.[^.]+$/s;

// The script compares the size itself, so it also cleans up after a server that died. `set -C` claims a name
// atomically, which settles a race between two uploads, and needs no hard links. The hang-up that ends
// the script reaches every process of its tree, so the clean-up ignores it.
const UPLOAD = `folder=$1 stem=$2 extension=$3 bytes=$4 if_exists=$5 part=./$6 name=$2$3
taken() { [ -e "./$name" ] || [ -L "./$name" ]; }
check_name() {
  case $if_exists in
    refuse) ! taken || refuse exists ;;
    replace) [ ! -e "./$name" ] || [ -f "./$name" ] || refuse notFile ;;
  esac
}
parent=$folder
until [ -e "$parent/" ] || [ -e "$parent" ]; do parent=\${parent%/*}; done
[ -d "$parent/" ] || refuse underFile
mkdir -p "$folder" && cd "$folder" && [ -w . ] || refuse unwritable
check_name
find . ! -name . -prune -name '${PART_PREFIX}*' -mmin +${STALE_PART_MINUTES} -exec rm -f {} + 2>/dev/null
set -- $(df -Pk . 2>/dev/null | tail -n 1)
if [ "$2" -gt 0 ] 2>/dev/null && [ "$4" -lt $((bytes / 1024)) ] 2>/dev/null; then refuse noRoom; fi

trap 'trap "" HUP; rm -f "$part"' EXIT
trap 'exit 4' HUP INT TERM PIPE
cat >"$part" || exit 4
[ "$(stat $format $size "$part")" = "$bytes" ] || refuse short
if [ "$if_exists" = replace ]; then
  check_name
  [ ! -f "./$name" ] || chmod "$(stat -L $format $mode "./$name")" "$part"
else
  count=1
  until ! taken && (set -C; : >"./$name"); do
    taken || exit 4
    check_name
    count=$((count + 1))
    name=$stem-$count$extension
  done
fi
mv -f "$part" "./$name" || exit 4
printf %s "$name"`;

export interface Upload {
  path: string;
  bytes: number;
  ifExists: IfExists;
  body: Readable;
}

/** Resolves with the file's absolute path. What is left of `body` after a refusal is not read. */
export async function upload(sandbox: Sandbox, { bytes, ifExists, body, ...given }: Upload, signal: AbortSignal) {
  const path = locate(sandbox, given.path);
  const { dir: folder, base } = posix.parse(path);
  const extension = EXTENSION.exec(base)?.[0] ?? '';
  const stem = base.slice(0, base.length - extension.length);
  const part = PART_PREFIX + randomBytes(8).toString('hex');
  const process = await sandbox.spawn(script(UPLOAD, folder, stem, extension, String(bytes), ifExists, part));
  const savedName = keepTail(process.output.resume());

  let overdue: NodeJS.Timeout | undefined;
  const giveUp = () => {
    body.unpipe(process.input);
    process.input.end();
    overdue = setTimeout(() => void process.end(), CLEANUP_GRACE_MS);
  };
  body.pipe(process.input);
  if (signal.aborted) giveUp();
  signal.addEventListener('abort', giveUp);
  const { code, cause } = await process.ended;
  signal.removeEventListener('abort', giveUp);
  clearTimeout(overdue);
  body.unpipe(process.input);

  if (code === 0) return posix.join(folder, savedName());
  signal.throwIfAborted();
  throw cause ?? failure(path, await errorsOf(process));
}
