// What the user and the agent are told of an undo.
import { type Change, fileOf, pathIn } from './changes.ts';
import { toText } from './shell.ts';

const MAX_NAMED = 100;

export const countOf = (files: unknown[]) => (files.length === 1 ? '1 file' : `${files.length} files`);

export function nameSome(names: string[], max = MAX_NAMED): string {
  const more = names.length > max ? ` and ${names.length - max} more` : '';
  return names.slice(0, max).join(', ') + more;
}

/** Names are quoted, so that none can pass for a line of the user's. */
export function withUndoNote(text: string, undos: { folder: string; files: Change[] }[], cwd: string): string {
  const fates = new Map<string, string>();
  for (const { folder, files } of undos) {
    for (const [path, , after] of files) {
      fates.set(JSON.stringify(toText(pathIn(cwd, fileOf(folder, path)))), after ? 'restored' : 'deleted');
    }
  }
  if (!fates.size) return text;
  const list = nameSome([...fates].map(([name, fate]) => `${name} (${fate})`));
  return `[Since your last turn, the user undid changes to these files: ${list}. Read them again before you rely on them.]\n\n${text}`;
}
