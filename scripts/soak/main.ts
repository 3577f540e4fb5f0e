// `npm run soak`: a mixed load under every fault, and then the checks. docs/faults.md says how to run it.
import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { letHeapDoubleBetweenCollections } from '../../server/cli/heap-growth.ts';
import { mountSmallDisk } from '../../test/faults/disk.ts';
import { removeSandboxes } from '../../test/support/needs.ts';
import { CappedServer } from './capped-server.ts';
import { Cgroup } from './cgroup.ts';
import {
  checkChatsAnswer,
  checkMemoryCap,
  checkMemoryFlat,
  checkNothingLeaked,
  checkNothingLost,
  checkRecordings,
  checkTraffic,
  Report,
} from './checks.ts';
import { CHAT_TEMPLATE, Crowd } from './crowd.ts';
import { FAULTS, type Fault } from './faults.ts';
import { killRepeatedly } from './kills.ts';
import { seededRandom, troubleLinks } from './links.ts';
import { awaitEngine, budgetUsedBy, isEngineOurs, PROBE_OPTIONS, probe, until } from './machine.ts';
import { readOptions, USUAL_TERMINALS } from './options.ts';
import { startHost } from './outside.ts';
import { NO_KEEP_ALIVE, User } from './user.ts';
import { APP_COMMAND } from './visitor.ts';

/** After a fault of one user's, this many others are waited for too. All are listened to. */
const BYSTANDERS = 19;

// The clients pass on as many bytes as the server, on the same cores.
letHeapDoubleBetweenCollections();
const options = readOptions();
if (!(await isEngineOurs())) {
  console.error('The soak restarts its engine, so it needs an idle one of its own. See docs/faults.md.');
  process.exit(2);
}
const interrupted = new Promise((_, reject) => {
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => reject(new Error('Interrupted.')));
  process.on('uncaughtException', reject);
});

const stretch = Math.max(1, options.terminals / USUAL_TERMINALS);
const allowed = await startHost();
const shell = ['bash', '--norc'];
const config = {
  sandbox: {
    memory: '1g',
    pids: 256,
    network: 'allowlist',
    egress: { allow: [allowed.address] },
    docker: { exec: options.exec },
  },
  templates: { [CHAT_TEMPLATE]: { network: 'internet' } },
  profiles: {
    shell: { command: shell },
    kept: { command: shell, persist: true },
    recorded: { command: shell, record: true },
    app: { command: APP_COMMAND },
  },
  ports: { users: 'all' },
  limits: { sandboxes: options.users + 1 },
};
const server = new CappedServer(config, new Cgroup(options.memory * 2 ** 20));
server.env.NODE_OPTIONS = PROBE_OPTIONS;
const disk = mountSmallDisk(server.dataDir, `${Math.ceil(128 * stretch)}m`);
const random = seededRandom(options.seed);
const report = new Report();
const crowd = new Crowd(server, allowed, random);
const { users } = crowd;
const secondsSince = (time: number) => Math.round((Date.now() - time) / 1000);

/** The first terminal starts the emulator's thread, which stays, with its descriptors. */
async function warmUp(): Promise<void> {
  const owner = new User(server, 'owner', server.key, { terminals: ['shell'], pauseMs: 0, random });
  const [typist] = owner.typists;
  typist.start();
  await until(() => typist.confirmed.length);
  await typist.stop();
  await server.api('POST /api/admin/users/owner/purge', { headers: NO_KEEP_ALIVE });
}

async function suffer({ name, hits, cause, inflict }: Fault) {
  const first = Math.floor(random() * users.length);
  const inTurn = [...users.slice(first), ...users.slice(0, first)];
  const [victim] = inTurn;
  const [victims, awaited] = hits === 'everyone' ? [users, users] : [[victim], inTurn.slice(0, 1 + BYSTANDERS)];
  const marks = new Map(users.map((user) => [user, user.notices.length]));
  const heardBy = (user: User) => user.notices.slice(marks.get(user));
  const startedAt = Date.now();
  crowd.expectFault(victims);
  await inflict({ server, disk, users, victim });
  const stuck = await crowd.awaitWork(awaited);
  const untold = victims.filter((user) => !heardBy(user).some(({ text }) => cause.test(text)));
  const harm = users.filter((user) => !victims.includes(user)).flatMap(heardBy);
  const misled = victims.flatMap(heardBy).filter(({ kind, text }) => kind !== 'told' && !cause.test(text));
  const told = `${victims.length - untold.length} of ${victims.length} told`;
  report.count(name, `${told}; at work after ${secondsSince(startedAt)} s`);
  const problems = [
    ...stuck.map((terminal) => `stuck: ${terminal}`),
    ...untold.map((user) => `not told: ${user.id}, who heard ${JSON.stringify(heardBy(user).slice(0, 3))}`),
    ...misled.map(({ text }) => `an ending had another cause: ${text}`),
    ...harm.map(({ text }) => `a bystander heard: ${text}`),
  ];
  if (problems.length) report.expectNone('  Problems', problems);
}

async function sufferAll() {
  const plan = Array.from({ length: options.rounds }, () => FAULTS).flat();
  const links = troubleLinks(users, random, { everyMs: 500, longestStallMs: 10_000 });
  const [startedAt, readings] = [Date.now(), []];
  for (const [index, fault] of plan.entries()) {
    await suffer(fault);
    await sleep(Math.max(0, startedAt + ((index + 1) * options.minutes * 60_000) / plan.length - Date.now()));
    readings.push({ ...(await probe(server)), budget: await budgetUsedBy(server) });
  }
  links.stop();
  report.count('Seconds under faults', secondsSince(startedAt));
  report.count('Sockets cut, and stalled', `${links.counts.cut} ${links.counts.stalled}`);
  return readings;
}

async function soak(): Promise<void> {
  await server.start();
  await warmUp();
  // The last request leaves timers for a moment, which would hide a leak of as many.
  await sleep(5000);
  const idle = await probe(server);
  const startedAt = Date.now();
  report.expectNone('Terminals and apps that did not start', await crowd.gather(options));
  report.count('Seconds until all users were at work', secondsSince(startedAt));

  // The server is killed first, so that all the readings of memory are of one process.
  crowd.expectFault();
  await killRepeatedly(report, server, users, { kills: options.kills, stretch });
  report.expectNone('  Terminals and apps that are stuck', await crowd.awaitWork());
  report.expectNone('Terminals and apps that are stuck after a flood in each', await crowd.wakeScreens());
  const readings = await sufferAll();
  report.expectNone('Terminals and apps that are stuck at the end', await crowd.awaitWork());

  await checkChatsAnswer(report, users);
  await crowd.stop();
  await checkNothingLost(report, users);
  await checkTraffic(report, crowd.visitors);
  await checkRecordings(report, users);
  checkMemoryFlat(report, readings);
  await checkNothingLeaked(report, server, users, idle);
}

async function cleanUp(): Promise<void> {
  await server.retire();
  await awaitEngine();
  if (existsSync(join(server.dataDir, 'screens'))) removeSandboxes(server.instanceId);
  disk.unmount();
  rmSync(server.root, { recursive: true, force: true });
  await server.cgroup.remove();
}

await Promise.race([soak(), server.died, interrupted]).catch((error) => {
  report.expectNone('Errors that ended the soak', [error.stack]);
});
checkMemoryCap(report, server);
report.close();
await cleanUp();
const complaints = server.log.split('\n').filter((line) => !/^probe|"level":30/.test(line));
if (report.hasFailed) console.error(`The end of the server's log:\n${complaints.slice(-40).join('\n')}`);
console.log(`${report.hasFailed ? 'Failed' : 'Passed'} after ${Math.round(process.uptime())} s.`);
process.exit(Number(report.hasFailed));
