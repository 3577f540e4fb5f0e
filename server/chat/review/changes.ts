// Changes to files as data: those between two snapshots, and the sum of several steps.
import { posix } from 'node:path';
import type { ChangedFile } from '../../protocol/chat-review.ts';
import { type Bytes, toBytes, toText } from './shell.ts';

/** `MODE BLOB`, as git has them. Null if there is no file. For one whose content is not kept, `!` and a stamp. */
export type Version = string | null;
export type Change = [path: Bytes, before: Version, after: Version];

/** What a snapshot leaves out. */
export interface Omitted {
  /** A folder ends in a slash. */
  ignored: Bytes[];
  unkept: [path: Bytes, version: string][];
}

/** What several steps did to one file, in all. */
export interface NetChange {
  /** Absolute. */
  file: Bytes;
  before: Version;
  after: Version;
  /** The folders whose stores hold the two versions. */
  folders: [before: string, after: string];
  /** Why `after` may hold someone else's work too. */
  doubt?: string;
}

export const CHANGED_SINCE = 'Changed by someone else since';

export const isKept = (version?: Version) => !version?.startsWith('!');
export const isCovered = ({ before, after }: NetChange) => isKept(before) && isKept(after);
export const fileOf = (folder: string, path: Bytes): Bytes => posix.join(toBytes(folder), path);
export const pathIn = (folder: string, file: Bytes): Bytes => posix.relative(toBytes(folder), file);

/** The work on a path grows with the square of its depth, and the sandbox chooses that. */
export const MAX_FOLDER_DEPTH = 64;

/** The folders above a relative path, outermost first. */
export function parentsOf(path: Bytes): Bytes[] {
  const names = path.split('/', MAX_FOLDER_DEPTH + 1).slice(0, -1);
  let end = -1;
  return names.map((name) => {
    end += name.length + 1;
    return path.slice(0, end);
  });
}

function ignoredBy({ ignored }: Omitted): (path: Bytes) => boolean {
  const all = new Set(ignored);
  return (path) => all.has(path) || parentsOf(path).some((parent) => all.has(`${parent}/`));
}

/** git takes a file that a snapshot left out for one that was not there, and an undo would then delete it. */
export function withOmitted(changes: Change[], before: Omitted, after: Omitted): Change[] {
  const byPath = new Map(changes.map((change) => [change[0], change]));
  const of = (path: Bytes) => byPath.get(path) ?? (byPath.set(path, [path, null, null]).get(path) as Change);
  for (const [path, version] of before.unkept) of(path)[1] = version;
  for (const [path, version] of after.unkept) of(path)[2] = version;
  const [wasIgnored, isIgnored] = [ignoredBy(before), ignoredBy(after)];
  return [...byPath.values()].filter(
    ([path, old, now]) => old !== now && !(!old && wasIgnored(path)) && !(!now && !isKept(old) && isIgnored(path)),
  );
}

/** A file that is back as it was, as after an undo, drops out. */
export function sumOf<Step extends { kind: string; folder: string; files: Change[] }>(
  steps: Step[],
  doubtsOf: (step: Step) => (file: Bytes) => string | undefined = () => () => undefined,
): NetChange[] {
  const net = new Map<Bytes, NetChange>();
  // Undoing an undo brings back whatever of someone else's that had overwritten.
  const droppedDoubts = new Map<Bytes, string | undefined>();
  for (const step of steps) {
    const doubtOf = doubtsOf(step);
    for (const [path, before, after] of step.files) {
      const file = fileOf(step.folder, path);
      const earlier: NetChange = net.get(file) ?? {
        file,
        before,
        after: before,
        folders: [step.folder, step.folder],
        doubt: step.kind === 'undo' ? droppedDoubts.get(file) : undefined,
      };
      const doubt = earlier.after === before ? (earlier.doubt ?? doubtOf(file)) : CHANGED_SINCE;
      if (earlier.before === after) {
        net.delete(file);
        droppedDoubts.set(file, doubt);
      } else net.set(file, { ...earlier, after, doubt, folders: [earlier.folders[0], step.folder] });
    }
  }
  return [...net.values()].sort((one, other) => (one.file < other.file ? -1 : 1));
}

export function describeChange(change: NetChange, cwd: string): ChangedFile {
  const status = !change.before ? 'added' : change.after ? 'modified' : 'deleted';
  return { path: toText(pathIn(cwd, change.file)), status, isUncovered: !isCovered(change) || undefined };
}
