// Fitting any image to a sandbox's user: a passwd entry, the usual variables, and one home with the image's files in it.
import { posix } from 'node:path';
import type { SandboxSettings } from '../../config/schema.ts';
import { holds } from '../paths.ts';
import { loadScript } from '../scripts.ts';

export const WORKSPACE = '/workspace';
export const HOME = '/home/sandbox';
export const PROFILE_FILE = '/etc/profile.d/00-sandterm.sh';

const script = (name: string) => loadScript(import.meta.url, name);
const SHARED = script('image-user.sh');
const SCRIPTS = {
  // It runs as root, and the image's PATH may lead into the workspace.
  docker: ['image_path=$PATH PATH=/usr/bin:/bin:/usr/sbin:/sbin', SHARED, script('docker.sh')].join('\n'),
  kubernetes: ['image_path=$PATH', SHARED, script('kubernetes.sh')].join('\n'),
};

/** `user` is `uid:gid`. The driver's script says what arguments follow these. */
export function fittingCommand(driver: keyof typeof SCRIPTS, user: string, image: { id: string; user?: string }) {
  return ['/bin/sh', '-c', SCRIPTS[driver], 'sh', ...user.split(':'), image.user ?? '', image.id, HOME];
}

/** The home folder of the image's user, in what the script printed. */
export const imageHomeIn = (said: string): string | undefined => /^home (.*?)\r?$/m.exec(said)?.[1];

/** Where else to mount the home: at the image's own path to it, unless the operator mounts something there. */
export function secondHomes(imageHome: string | undefined, { mounts }: SandboxSettings): string[] {
  if (!imageHome || !/^\/(root|home(\/\w[\w.@-]*)+)\/?$/.test(imageHome)) return [];
  return mounts.some(({ target }) => holds(target, imageHome, posix)) ? [] : [imageHome];
}

/** For a container that is about to be made. */
export interface ImageFit {
  /** As NAME=value. */
  variables: string[];
  /** The text of each file to put in it. */
  files: Record<string, string>;
  imageHome: string;
}

/** Undefined if docker.sh did not get to its end. */
export function parseFit(said: string): ImageFit | undefined {
  const lines = said.split(/\r?\n/);
  const all = (kind: string) =>
    lines.flatMap((line) => (line.startsWith(`${kind} `) ? line.slice(kind.length + 1) : []));
  const files = ['/etc/passwd', '/etc/group', PROFILE_FILE]
    .filter((path) => all(path).length)
    .map((path) => [path, `${all(path).join('\n')}\n`]);
  const imageHome = imageHomeIn(said);
  return imageHome === undefined
    ? undefined
    : { variables: all('variable'), files: Object.fromEntries(files), imageHome };
}
