// How two full paths lie to each other.
import nativePaths from 'node:path';

/** Whether `inner` is `outer`, or inside it. */
export function holds(outer: string, inner: string, paths = nativePaths): boolean {
  const way = paths.relative(outer, inner);
  return way.split(paths.sep)[0] !== '..' && !paths.isAbsolute(way);
}

export const overlaps = (one: string, other: string, paths = nativePaths): boolean =>
  holds(one, other, paths) || holds(other, one, paths);
