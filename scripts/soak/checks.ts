// What must hold after the soak: nothing lost, crossed or leaked, and every ending explained.
import { statfsSync } from 'node:fs';
import type { TestServer } from '../../test/support/server.ts';
import type { CappedServer } from './capped-server.ts';
import { severalAtOnce } from './crowd.ts';
import { docker, openFilesOf, probe, processesIn, processesNaming, until } from './machine.ts';
import { auditRecordings } from './recordings.ts';
import { NO_KEEP_ALIVE, type User } from './user.ts';
import { type Visitor, WAYS } from './visitor.ts';

type Reading = Awaited<ReturnType<typeof probe>>;
/** Long enough for idle HTTP connections and the last timeouts to run out. */
const SETTLE_MS = 30_000;
/** From the first half of the readings to the second. */
const FLAT_GROWTH = 1.15;

export const sum = <T>(items: T[], count: (item: T) => number) => items.reduce((total, item) => total + count(item), 0);
export const mebibytes = (bytes: number) => Math.round(bytes / 2 ** 20);

export class Report {
  hasFailed = false;
  private isClosed = false;

  /** Work that was interrupted runs on through the clean-up, and what it finds then means nothing. */
  close(): void {
    this.isClosed = true;
  }

  count(name: string, value: number | string): void {
    if (!this.isClosed) console.log(`${name.padEnd(56)} ${value}`);
  }

  expectNone(name: string, found: number | string[]): void {
    if (this.isClosed) return;
    const count = Array.isArray(found) ? found.length : found;
    this.hasFailed ||= count > 0;
    this.count(name, count > 0 ? `${count}  FAILED` : 0);
    if (Array.isArray(found)) for (const example of [...new Set(found)].slice(0, 10)) console.log(`    ${example}`);
  }
}

const talkersOf = (users: User[]) => users.flatMap(({ talker }) => talker ?? []);

export async function checkChatsAnswer(report: Report, users: User[]): Promise<void> {
  const marks = talkersOf(users).map((talker) => ({ talker, count: talker.succeeded }));
  const silent = () => sum(marks, ({ talker, count }) => Number(talker.succeeded === count));
  await until(() => silent() === 0);
  report.expectNone('Chats that no longer answer', silent());
}

export async function checkNothingLost(report: Report, users: User[]): Promise<void> {
  const typists = users.flatMap((user) => user.typists);
  const files = await severalAtOnce(users, (user) => user.auditFiles());
  const talkers = talkersOf(users);
  const chats = await severalAtOnce(talkers, (talker) => talker.audit());
  const notices = users.flatMap((user) => user.notices);
  const texts = (wanted: string) => notices.filter(({ kind }) => kind === wanted).map(({ text }) => text);
  const total = <T>(items: T[], key: keyof T) => sum(items, (item) => item[key] as number);

  report.count(
    'Lines that a shell confirmed',
    sum(typists, ({ confirmed }) => confirmed.length),
  );
  report.count('Lines typed as their terminal ended, and not confirmed', total(typists, 'inDoubt'));
  report.expectNone('Confirmed lines missing from their file', total(files, 'linesLost'));
  report.expectNone('Lines that ran twice', total(files, 'linesDoubled'));
  report.expectNone(
    "Other users' lines shown in a terminal",
    typists.flatMap(({ strangers }) => strangers),
  );
  report.count(
    'Uploads acknowledged',
    sum(users, ({ uploads }) => uploads.size),
  );
  report.expectNone('Uploads lost or changed', total(files, 'uploadsLost'));
  report.count(
    'Chat messages acknowledged',
    sum(talkers, (talker) => talker.acknowledged.size),
  );
  report.count(
    'Runs that succeeded',
    sum(talkers, (talker) => talker.succeeded),
  );
  report.expectNone('Chat messages lost', total(chats, 'lost'));
  report.expectNone('Chat messages stored twice', total(chats, 'doubled'));
  // Every streamed reply has the same script.
  const replies = chats.flatMap((chat) => chat.replies);
  report.expectNone(
    'Streamed replies not stored once and whole',
    replies.filter((text) => text !== replies[0]),
  );
  report.expectNone('Runs with no outcome', total(chats, 'withoutOutcome'));
  report.expectNone('Runs that failed with no cause', total(chats, 'unexplained'));
  report.count('Endings told with their cause', texts('ended').length);
  report.expectNone('Terminals that ended with no cause', texts('unexplained'));
}

export async function checkTraffic(report: Report, visitors: Visitor[]): Promise<void> {
  const crossings = await severalAtOnce(visitors, (visitor, index) => visitor.auditBounds(visitors.at(index - 1)));
  for (const way of WAYS)
    report.count(
      `Exchanges with an app: ${way}`,
      sum(visitors, ({ answered }) => answered[way]),
    );
  report.count(
    'Exchanges that failed under a fault',
    sum(visitors, ({ cutByFaults }) => cutByFaults),
  );
  report.expectNone(
    'Exchanges that failed otherwise',
    visitors.flatMap(({ lost }) => lost),
  );
  report.expectNone(
    'Answers from another sandbox, or with other bytes',
    visitors.flatMap(({ wrong }) => wrong),
  );
  report.expectNone('Previews and refusals that crossed; barred hosts reached', crossings.flat());
}

export async function checkRecordings(report: Report, users: User[]): Promise<void> {
  const audits = await severalAtOnce(users, auditRecordings);
  report.count(
    'Confirmed lines in recordings',
    sum(audits, ({ kept }) => kept),
  );
  report.count(
    'Lines left out of a recording, with a marker',
    sum(audits, ({ inGaps }) => inGaps),
  );
  report.expectNone(
    'Lines left out of a recording, with none',
    audits.flatMap(({ lost }) => lost),
  );
  report.expectNone(
    "Other users' lines in a recording",
    audits.flatMap(({ strangers }) => strangers),
  );
}

export function checkMemoryCap(report: Report, { cgroup, peakResidentBytes }: CappedServer): void {
  report.count(
    "MiB at the cgroup's peak, and its cap",
    `${mebibytes(cgroup.peakBytes)} ${mebibytes(cgroup.limitBytes)}`,
  );
  // A server that the kernel killed took its own record with it.
  if (cgroup.kills === 0) report.count("MiB resident at the server's peak", mebibytes(peakResidentBytes));
  report.expectNone('Processes killed for passing the cap', cgroup.kills);
}

export function checkMemoryFlat(report: Report, readings: (Reading & { budget: number })[]): void {
  report.count('MiB in the budget after each fault', readings.map(({ budget }) => mebibytes(budget)).join(' '));
  const half = Math.floor(readings.length / 2);
  // Resident memory follows the number of screens that are awake, which a fault can multiply. A leak raises its floor.
  const levelOf = {
    heapUsed: (part: Reading[]) => sum(part, ({ heapUsed }) => heapUsed),
    rss: (part: Reading[]) => Math.min(...part.map(({ rss }) => rss)),
  };
  for (const key of ['heapUsed', 'rss'] as const) {
    const [early, late] = [readings.slice(0, half), readings.slice(-half)].map(levelOf[key]);
    report.count(`MiB of ${key} after each fault`, readings.map((one) => mebibytes(one[key])).join(' '));
    report.expectNone(`Growth of ${key} past ${FLAT_GROWTH} times`, Number(late > early * FLAT_GROWTH));
  }
}

export async function checkNothingLeaked(report: Report, server: TestServer, users: User[], before: Reading) {
  const ours = ['--filter', `label=sandterm.instance=${server.instanceId}`];
  const closeTerminals = async (user: User) => {
    const { terminals } = (await user.api('GET /api/terminals')).body;
    await Promise.all(terminals.map(({ id }) => user.api(`DELETE /api/terminals/${id}`)));
  };
  const { blocks, bfree, bsize } = statfsSync(server.dataDir);
  report.count('MiB in the data folder, which count towards the cap', mebibytes((blocks - bfree) * bsize));
  await severalAtOnce(users, closeTerminals);
  const running = await docker('ps', '-q', ...ours);
  const inSandboxes = async () => (await severalAtOnce(running, processesIn)).flat();
  await until(async () => (await inSandboxes()).length === 0, SETTLE_MS);
  report.expectNone('Processes left in sandboxes', await inSandboxes());
  report.expectNone('docker commands left on the host', processesNaming(server.containerOf('')));
  report.expectNone('Containers beyond one for each user', (await docker('ps', '-aq', ...ours)).length - users.length);

  await severalAtOnce(users, ({ id }) => server.api(`POST /api/admin/users/${id}/purge`, { headers: NO_KEEP_ALIVE }));
  report.expectNone('Containers left after a purge', await docker('ps', '-aq', ...ours));
  report.expectNone('Volumes left after a purge', await docker('volume', 'ls', '-q', ...ours));
  let after = before;
  await until(async () => {
    after = await probe(server);
    return after.descriptors <= before.descriptors && after.timers <= before.timers;
  }, 3 * SETTLE_MS);
  for (const key of ['descriptors', 'timers'] as const) {
    report.count(`Idle ${key}, before and after`, `${before[key]} ${after[key]}`);
    report.expectNone(`Leaked ${key}`, after[key] - before[key]);
  }
  if (after.descriptors > before.descriptors) report.count('  Open now', openFilesOf(server).join(' '));
  report.count('Idle heap in MiB, before and after', `${mebibytes(before.heapUsed)} ${mebibytes(after.heapUsed)}`);
  report.count('Idle resident MiB, before and after', `${mebibytes(before.rss)} ${mebibytes(after.rss)}`);
}
