// `npm run soak`: a mixed load under every fault, and then the checks. docs/faults.md says how to run it.
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { mountSmallDisk } from '../../test/faults/disk.ts';
import { ClaudeServer } from '../../test/support/claude.ts';
import { removeSandboxes } from '../../test/support/needs.ts';
import { checkMemoryFlat, checkNothingLeaked, checkNothingLost, Report, sum } from './checks.ts';
import { FAULTS, type Fault } from './faults.ts';
import { killRepeatedly } from './kills.ts';
import { seededRandom, troubleLinks } from './links.ts';
import { isEngineOurs, PROBE_OPTIONS, probe, until } from './machine.ts';
import type { TerminalKind } from './typist.ts';
import { NO_KEEP_ALIVE, User } from './user.ts';

const defaults = { users: '20', terminals: '200', kills: '200', minutes: '10', rounds: '2', seed: '1' };
const options = Object.entries(defaults).map(([name, value]) => [name, { type: 'string', default: value }]);
const given = Object.entries(parseArgs({ options: Object.fromEntries(options) }).values);
const size = Object.fromEntries(given.map(([name, value]) => [name, Number(value)]));
if (!Object.values(size).every((value) => value > 0) || size.terminals < size.users) {
  console.error('Each option takes a number above 0, and each user needs a terminal.');
  process.exit(2);
}
if (!(await isEngineOurs())) {
  console.error('The soak restarts its engine, so it needs an idle one of its own. See docs/faults.md.');
  process.exit(2);
}

const shell = ['bash', '--norc'];
const server = new ClaudeServer({
  sandbox: { memory: '1g', pids: 256 },
  profiles: { shell: { command: shell }, kept: { command: shell, persist: true } },
});
server.env.NODE_OPTIONS = PROBE_OPTIONS;
const disk = mountSmallDisk(server.dataDir, '128m');
const random = seededRandom(size.seed);
const report = new Report();
const users: User[] = [];

async function addUser(index: number): Promise<void> {
  const { id, token } = (await server.api('POST /api/admin/users', { body: { name: `user-${index}` } })).body;
  const count = Math.floor((size.terminals + index) / size.users);
  const terminals = Array.from({ length: count }, (_, at): TerminalKind => ['shell', 'kept', 'plain'][at] ?? 'shell');
  users.push(new User(server, id, token, { terminals, pauseMs: 3000, random }));
}

/** The first terminal starts the emulator's thread, which stays, with its descriptors. */
async function warmUp(): Promise<void> {
  const owner = new User(server, 'owner', server.key, { terminals: ['shell'], pauseMs: 0, random });
  const [typist] = owner.typists;
  typist.start();
  await until(() => typist.confirmed.length);
  await typist.stop();
  await server.api('POST /api/admin/users/owner/purge', { headers: NO_KEEP_ALIVE });
}

/** Waits until every terminal has run another line, and returns those that have not. */
async function awaitTerminals(): Promise<string[]> {
  const marks = users.flatMap(({ id, typists }) => typists.map((one) => ({ id, one, count: one.confirmed.length })));
  const stuck = () => marks.filter(({ one, count }) => one.confirmed.length === count);
  await until(() => stuck().length === 0);
  return stuck().map(({ id, one }) => `${id} ${one.kind} ${one.file}`);
}

async function suffer({ name, hits, cause, inflict }: Fault) {
  const victim = users[Math.floor(random() * users.length)];
  const victims = hits === 'everyone' ? users : [victim];
  const marks = new Map(users.map((user) => [user, user.notices.length]));
  const heardBy = (user: User) => user.notices.slice(marks.get(user));
  const startedAt = Date.now();
  await inflict({ server, disk, victim });
  const stuck = await awaitTerminals();
  const untold = victims.filter((user) => !heardBy(user).some(({ text }) => cause.test(text)));
  const harm = users.filter((user) => !victims.includes(user)).flatMap(heardBy);
  const misled = victims.flatMap(heardBy).filter(({ kind, text }) => kind !== 'told' && !cause.test(text));
  const seconds = Math.round((Date.now() - startedAt) / 1000);
  report.count(name, `${victims.length - untold.length} of ${victims.length} told; all at work after ${seconds} s`);
  const problems = [
    ...stuck.map((terminal) => `stuck: ${terminal}`),
    ...untold.map((user) => `not told: ${user.id}, who heard ${JSON.stringify(heardBy(user).slice(0, 3))}`),
    ...misled.map(({ text }) => `an ending had another cause: ${text}`),
    ...harm.map(({ text }) => `a bystander heard: ${text}`),
  ];
  if (problems.length) report.expectNone('  Problems', problems);
}

async function soak(): Promise<void> {
  await server.start();
  await warmUp();
  // The last request leaves timers for a moment, which would hide a leak of as many.
  await sleep(5000);
  const idle = await probe(server);
  for (let index = 0; index < size.users; index++) await addUser(index);
  for (const user of users) user.start();
  report.expectNone('Terminals that did not start', await awaitTerminals());

  // The server is killed first, so that all the readings of memory are of one process.
  await killRepeatedly(report, server, users, size.kills);
  report.expectNone('  Terminals that are stuck', await awaitTerminals());
  const plan = Array.from({ length: size.rounds }, () => FAULTS).flat();
  const links = troubleLinks(users, random, { everyMs: 500, longestStallMs: 10_000 });
  const [startedAt, readings] = [Date.now(), []];
  for (const [index, fault] of plan.entries()) {
    await suffer(fault);
    await sleep(Math.max(0, startedAt + ((index + 1) * size.minutes * 60_000) / plan.length - Date.now()));
    readings.push(await probe(server));
  }
  links.stop();
  report.count('Seconds under faults', Math.round((Date.now() - startedAt) / 1000));
  report.count('Sockets cut, and stalled', `${links.counts.cut} ${links.counts.stalled}`);

  const marks = users.map(({ talker }) => ({ talker, count: talker.succeeded }));
  const silent = () => sum(marks, ({ talker, count }) => Number(talker.succeeded === count));
  await until(() => silent() === 0);
  report.expectNone('Chats that no longer answer', silent());
  await Promise.all(users.map((user) => user.stop()));
  await checkNothingLost(report, users);
  checkMemoryFlat(report, readings);
  await checkNothingLeaked(report, server, users, idle);
}

async function cleanUp(): Promise<void> {
  await server.stop('SIGINT');
  removeSandboxes(server.instanceId);
  disk.unmount();
  await server.dispose();
}

await Promise.race([soak(), once(process, 'SIGINT').then(() => Promise.reject(new Error('Interrupted')))]).finally(
  cleanUp,
);
const complaints = server.log.split('\n').filter((line) => !/^probe|"level":30/.test(line));
if (report.hasFailed) console.error(`The end of the server's log:\n${complaints.slice(-40).join('\n')}`);
process.exit(Number(report.hasFailed));
