// Addresses of git repositories, as people paste them. The page uses this too, so it loads no zod.

/** A terminal's profile name holds the folder, after `FOLDER_PROFILE_PREFIX`, and has at most 100 characters. */
export const MAX_CLONE_FOLDER_CHARS = 96;
/** With a folder of the workspace after it, the profile that opens a shell there. */
export const FOLDER_PROFILE_PREFIX = '@in:';

/** Neither a user nor a host may begin with a dash, which ssh would read as an option. */
const HOST = String.raw`(?:\w[\w.-]*|\[[\da-f:.]+\])`;
const WITH_SCHEME = new RegExp(String.raw`^(?:https?|ssh|git)://(?:\w[^/]*@)?${HOST}(?::\d+)?/.`, 'i');
/** `git@host:path`. Two colons would name one of git's remote helpers. */
const LIKE_SCP = new RegExp(String.raw`^(?:\w[\w.+-]*@)?${HOST}:(?!//)[^:-]`, 'i');

export const isGitUrl = (url: string): boolean =>
  !/[\s\p{C}]/u.test(url) && (WITH_SCHEME.test(url) || LIKE_SCP.test(url));

/** For a URL, or a text with some in it. A token can stand where the user's name does, so that goes too. */
export const withoutCredentials = (text: string): string =>
  text
    .replace(/\b(https?:\/\/)[^\s/]{0,2000}@/gi, '$1')
    .replace(/\b((?:ssh|git):\/\/[^\s/:@]{0,200}):[^\s/]{0,2000}@/gi, '$1@');

/** The name that git would give the folder. */
export function folderFor(url: string): string {
  const path = withoutCredentials(url)
    .replace(/[?#].*/, '')
    .replace(/(\/?\.git)?\/*$/, '');
  return (path.split(/[/:]/).at(-1) ?? '').slice(0, MAX_CLONE_FOLDER_CHARS);
}

/** Relative to the workspace, and inside it. */
export const isCloneFolder = (folder: string): boolean =>
  folder.length <= MAX_CLONE_FOLDER_CHARS &&
  !/^~|[\p{C}\\]/u.test(folder) &&
  folder.split('/').every((name) => !/^\.{0,2}$/.test(name));
