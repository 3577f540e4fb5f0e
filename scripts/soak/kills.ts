// Kills the server again and again, at random moments, and checks that nobody's work shows it.
import { setTimeout as sleep } from 'node:timers/promises';
import type { TestServer } from '../../test/support/server.ts';
import { type Report, sum } from './checks.ts';
import { Counter } from './counter.ts';
import { until } from './machine.ts';
import type { User } from './user.ts';

/** Some kills fall while the server takes its programs up, and some in steady work. */
const LONGEST_LIFE_MS = 2500;
const COUNTERS = 5;
/** On a busy machine, no server would otherwise live long enough to send a scrollback. */
const READ_EVERY_KILLS = 8;

/** A server with `stretch` times the usual terminals takes as much longer to take them up, and lives as much longer. */
export async function killRepeatedly(report: Report, server: TestServer, users: User[], { kills, stretch }) {
  const typists = users.flatMap((user) => user.typists).filter(({ kind }) => kind !== 'plain');
  const tally = () => ({
    lines: sum(typists, ({ confirmed }) => confirmed.length),
    givenUp: sum(typists, ({ givenUp }) => givenUp),
    runs: sum(users, ({ talker }) => talker?.succeeded ?? 0),
  });
  const counters = users.slice(0, COUNTERS).map((user) => new Counter(user));
  await Promise.all(counters.map((counter) => counter.start()));
  const [before, heard] = [tally(), users.map(({ notices }) => notices.length)];
  const startedAt = Date.now();
  for (let kill = 1; kill <= kills; kill++) {
    await server.stop(kill % 4 ? 'SIGKILL' : 'SIGTERM');
    await server.start();
    await sleep(users[0].random() * LONGEST_LIFE_MS * stretch);
    if ((kill - 1) % Math.ceil(READ_EVERY_KILLS / stretch) === 0)
      await until(() => counters.every(({ isWhole }) => isWhole));
  }
  const counted = await Promise.all(counters.map((counter) => counter.finish()));
  const after = tally();

  // A plain terminal ends with its socket.
  const endings = users.flatMap(({ notices }, index) => notices.slice(heard[index]));
  report.count(
    'Kills of the server, a quarter of them SIGTERM',
    `${kills} in ${Math.round((Date.now() - startedAt) / 1000)} s`,
  );
  report.count('  Lines typed and run meanwhile', after.lines - before.lines);
  report.count('  Runs that succeeded meanwhile', after.runs - before.runs);
  report.count(
    '  Numbered lines printed meanwhile',
    sum(counted, ({ lines }) => lines),
  );
  report.expectNone('  Lines given up as in doubt', after.givenUp - before.givenUp);
  report.expectNone(
    '  Numbered lines lost, doubled or out of order',
    counted.flatMap(({ faults }) => faults),
  );
  report.expectNone(
    '  Terminals and runs that ended',
    endings.filter(({ kind, isPlain }) => kind !== 'told' && !isPlain).map(({ text }) => text),
  );
}
