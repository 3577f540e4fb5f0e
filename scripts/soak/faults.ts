// The faults of the soak, each with the cause that its victims must be told.
import { setTimeout as sleep } from 'node:timers/promises';
import type { mountSmallDisk } from '../../test/faults/disk.ts';
import type { TestServer } from '../../test/support/server.ts';
import { docker, restartEngine, until, untilNone } from './machine.ts';
import type { User } from './user.ts';

export interface Scene {
  server: TestServer;
  disk: ReturnType<typeof mountSmallDisk>;
  users: User[];
  victim: User;
}
export interface Fault {
  name: string;
  hits: 'everyone' | 'one user';
  cause: RegExp;
  inflict(scene: Scene): Promise<unknown>;
}

const DISK_FULL = /disk is full/;
const DISK_FULL_MS = 15_000;
const OUT_OF_PIDS_MS = 5000;
const FILL_PIDS = `setInterval(() => child_process.spawn('sleep', ['999']).on('error', () => console.log('full' + 1)), 5)`;

/** Runs a command in a new terminal, and notes what its user is told there. */
function runInTerminal(user: User, command: string) {
  const socket = user.openTerminal({ profile: 'shell' });
  const seen = { id: '', output: '', isClosed: false };
  socket.on('close', () => Object.assign(seen, { isClosed: true }));
  socket.on('open', () => socket.send(JSON.stringify({ type: 'input', data: `${command}\r` })));
  socket.on('message', (data, isBinary) => {
    const frame = isBinary ? {} : JSON.parse(`${data}`);
    if (isBinary) seen.output += data;
    if (frame.type === 'attached') seen.id = frame.terminalId;
    if (frame.type === 'error' || frame.reason) user.note('told', frame.message);
  });
  return seen;
}

export const FAULTS: Fault[] = [
  {
    name: 'docker kill',
    hits: 'one user',
    cause: /stopped from outside/,
    inflict: ({ server, victim }) => docker('kill', server.containerOf(victim.id)),
  },
  {
    name: 'Exhaust memory',
    hits: 'one user',
    cause: /ran out of memory/,
    inflict({ victim }) {
      const hog = runInTerminal(victim, 'exec tail /dev/zero');
      return until(() => hog.isClosed);
    },
  },
  {
    name: 'Fill the data disk',
    hits: 'everyone',
    cause: DISK_FULL,
    async inflict({ disk, users }) {
      const marks = users.map(({ notices }) => notices.length);
      disk.fill();
      // Only a terminal with something to save is warned, and after a long pause a user might have none.
      const recorded = users.flatMap(({ typists }) => typists).filter(({ kind }) => kind === 'recorded');
      for (const typist of [...users.map(({ typists }) => typists[0]), ...recorded]) typist.hurry(DISK_FULL_MS / 3);
      // A busy server saves late, and has nothing to tell before it has tried.
      const isUntold = ({ notices }: User, index: number) =>
        !notices.slice(marks[index]).some(({ text }) => DISK_FULL.test(text));
      await Promise.all([sleep(DISK_FULL_MS), untilNone(() => users.filter(isUntold).length)]);
      disk.free();
    },
  },
  {
    name: 'Restart the engine',
    hits: 'everyone',
    cause: /engine|stopped from outside|link to the sandbox was lost/,
    inflict: restartEngine,
  },
  {
    name: 'docker rm -f',
    hits: 'one user',
    cause: /(stopped|removed) from outside/,
    inflict: ({ server, victim }) => docker('rm', '-f', server.containerOf(victim.id)),
  },
  {
    name: 'Exhaust pids',
    hits: 'one user',
    cause: /limit on processes/,
    async inflict({ victim }) {
      const hog = runInTerminal(victim, `exec node -e "${FILL_PIDS}"`);
      await until(() => hog.output.includes('full1') || hog.isClosed);
      const refused = runInTerminal(victim, 'exit');
      await Promise.all([until(() => refused.isClosed), sleep(OUT_OF_PIDS_MS)]);
      await victim.api(`DELETE /api/terminals/${hog.id}`);
    },
  },
];
