// What is checked before a program starts, so that the server can name the cause.
import { accessSync, constants, statSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Reply } from './protocol.ts';

export class Refusal extends Error {
  constructor(
    readonly why: Extract<Reply, { type: 'refused' }>['why'],
    detail: string,
  ) {
    super(detail);
  }
}

function isUsable(path: string, kind: 'isFile' | 'isDirectory'): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path)[kind]();
  } catch {
    return false;
  }
}

export function checkLaunch(cwd: string, needs: string[], path = '/usr/bin:/bin'): void {
  if (!isUsable(cwd, 'isDirectory')) throw new Refusal('cwd', cwd);
  for (const command of needs) {
    const folders = command.includes('/') ? [''] : path.split(':');
    if (!folders.some((folder) => isUsable(resolve(cwd, folder, command), 'isFile'))) {
      throw new Refusal('missing', command);
    }
  }
}
