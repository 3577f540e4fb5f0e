// Which profiles are shells. A user who has one can already run any command.
import { posix } from 'node:path';
import type { Profile } from '../../config/schema.ts';

export const LOGIN_SHELL =
  '[ -x "$SHELL" ] && exec "$SHELL" -l; command -v bash >/dev/null && exec bash -l; exec sh -l';

const SHELL = /^(sh|ash|bash|dash|zsh|fish|ksh|mksh|csh|tcsh|nu)$/;
/** Any other argument could be a script, a command or a restriction. */
const PLAIN_FLAG = /^(-[il]+|--(login|interactive|norc|noprofile))$/;

/** A login shell's process has a dash in front. */
export const isShellProcess = (name: string): boolean => SHELL.test(name.replace(/^-/, ''));

export function isShell({ command: [program = '', ...args] }: Pick<Profile, 'command'>): boolean {
  if (!SHELL.test(posix.basename(program))) return false;
  return args.every((arg) => PLAIN_FLAG.test(arg)) || (args[0] === '-c' && args[1] === LOGIN_SHELL);
}
