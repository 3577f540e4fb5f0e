// How two full paths lie to each other.
import nativePaths, { posix } from 'node:path';

/** Whether `inner` is `outer`, or inside it. */
export function holds(outer: string, inner: string, paths = nativePaths): boolean {
  const way = paths.relative(outer, inner);
  return way.split(paths.sep)[0] !== '..' && !paths.isAbsolute(way);
}

export const overlaps = (one: string, other: string, paths = nativePaths): boolean =>
  holds(one, other, paths) || holds(other, one, paths);

/** The folders inside `top` that hold a mount's target, as paths from `top`. */
export const foldersAround = (mounts: { target: string }[], top: string): string[] =>
  mounts
    .map(({ target }) => posix.dirname(target))
    .filter((folder) => folder !== top && holds(top, folder, posix))
    .map((folder) => posix.relative(top, folder));
