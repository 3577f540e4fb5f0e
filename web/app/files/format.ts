// Sizes, names and paths, for people to read.
const UNITS = ['B', 'KiB', 'MiB', 'GiB', 'TiB'];

export function formatBytes(bytes: number): string {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), UNITS.length - 1);
  const amount = bytes / 1024 ** power;
  return `${amount.toLocaleString([], { maximumFractionDigits: amount < 10 ? 1 : 0 })} ${UNITS[power]}`;
}

/** Line breaks and changes of direction could make one name look like another. */
export const visibleName = (name: string): string => name.replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, '\ufffd');

export const childOf = (folder: string, name: string): string => `${folder.replace(/\/$/, '')}/${name}`;

export const nameOf = (path: string): string => visibleName(path.slice(path.lastIndexOf('/') + 1));
