// What is checked before a program starts, so that the server can name the cause.
import { accessSync, constants, statSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Reply } from './protocol.ts';
import { readText } from './trees.ts';

/** cgroup v2, and then v1. */
const PID_CGROUPS = ['/sys/fs/cgroup', '/sys/fs/cgroup/pids'];
/** A terminal takes two. The rest allow for programs that fork at the same moment. */
const SPARE_PIDS = 6;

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

/** node-pty starts a thread after its fork, and aborts this whole process if the fork took the last pid. */
export function checkRoomForTerminal(): void {
  for (const folder of PID_CGROUPS) {
    const limit = Number.parseInt(readText(`${folder}/pids.max`), 10);
    if (limit && limit - Number(readText(`${folder}/pids.current`)) < SPARE_PIDS) throw new Refusal('failed', 'EAGAIN');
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
