// The rows with many idle terminals: what they cost, how soon one wakes, and what is left when they are deleted.
import { setTimeout as sleep } from 'node:timers/promises';
import PQueue from 'p-queue';
import { Client } from '../terminals/client.ts';
import { interleave } from '../terminals/report.ts';
import { shellQueryFor, startRival, ttydOn } from '../terminals/rival.ts';
import { besideNeighbour } from './neighbours.ts';
import { terminalsThatFit } from './ptys.ts';
import type { Figure } from './report.ts';
import { counted, type Row, type Scale, scaled } from './row.ts';
import type { Account, LoadedServer } from './server.ts';

/** A terminal sleeps after 30 s. The rest is for its memory to be freed. */
const QUIET_MS = 45_000;
const AFTER_DELETION_MS = 180_000;
const AT_ONCE = 4;
const WAKES = 20;
/** What one start leaves to do must not fall on the next. */
const WAKE_GAP_MS = 100;

interface Terminal {
  id: string;
  token: string;
}

const rest = (ms: number, { isQuick }: Scale) => sleep(isQuick ? ms / 100 : ms);

function severalAtOnce<Result>(count: number, work: (index: number) => Promise<Result>): Promise<Result[]> {
  return new PQueue({ concurrency: AT_ONCE }).addAll(Array.from({ length: count }, (_, index) => () => work(index)));
}

function fill(server: LoadedServer, accounts: Account[], count: number): Promise<Terminal[]> {
  return severalAtOnce(count, async (index) => {
    const { token } = accounts[index % accounts.length] as Account;
    return { token, id: await server.fillTerminal(token) };
  });
}

const remove = (server: LoadedServer, { id, token }: Terminal) => server.call(`DELETE /api/terminals/${id}`, token);

async function memoryLeft(server: LoadedServer, untouched: LoadedServer, count: number, scale: Scale): Promise<Figure> {
  await rest(AFTER_DELETION_MS, scale);
  const title = `Three minutes after deleting ${counted(count, 'terminal')}: MB above the start`;
  return { title, value: server.megabytes - untouched.megabytes, atMost: 50 };
}

async function wake(server: LoadedServer, terminals: Terminal[]): Promise<Figure[]> {
  const ttyd = await startRival(ttydOn, (argv) => server.spawn(argv));
  const ttydUrl = `ws://127.0.0.1:${ttyd.port}/ws?${shellQueryFor(server.containerOf())}`;
  const rounds = Math.min(WAKES, terminals.length);
  let woken = 0;
  const { median } = await interleave(['socket', 'ttyd'], rounds, async (contender) => {
    await sleep(WAKE_GAP_MS);
    if (contender === 'ttyd') {
      const client = new Client(contender, ttydUrl);
      return client.ready.finally(() => client.close());
    }
    const { id, token } = terminals[Math.floor((woken++ * terminals.length) / rounds)] as Terminal;
    const client = new Client(contender, server.urlOf(token, { terminal: id }));
    const ms = await client.ready;
    // A server that had dropped the scrollback would look cheap and quick.
    await client.until(() => client.hasFullScrollback);
    client.close();
    return ms;
  });
  ttyd.child.kill();
  const { socket = Number.NaN, ttyd: baseline = Number.NaN } = median();
  const title = `Waking one of ${terminals.length.toLocaleString('en')}, to a drawn screen`;
  return [
    { title: `${title}, ms`, value: socket },
    { title: `${title}, as a share of ttyd's new terminal`, value: socket / baseline, atMost: 0.25 },
  ];
}

export const sleepers: Row = async (server, scale, untouched) => {
  const sandboxes = scaled(50, scale);
  const wanted = scaled(5000, scale);
  const { count: room, why } = terminalsThatFit(wanted);
  const count = room - (room % sandboxes);
  if (why) console.log(`\n${why} This run has ${count}.`);
  const accounts = await severalAtOnce(sandboxes, (index) => server.addAccount(`user-${index}`));
  const terminals = await fill(server, accounts, count);
  await rest(QUIET_MS, scale);
  const shortfall = why ? ` (of ${wanted.toLocaleString('en')}: the kernel allows no more)` : '';
  const title = `${counted(count, 'idle terminal')}${shortfall} in ${counted(sandboxes, 'sandbox', 'sandboxes')}, MB each`;
  const findings = [
    { title, value: (server.megabytes - untouched.megabytes) / count, atMost: 0.2 },
    ...(await wake(server, terminals)),
  ];
  await severalAtOnce(count, (index) => remove(server, terminals[index] as Terminal));
  return { findings, later: memoryLeft(server, untouched, count, scale) };
};

export const hoard: Row = async (server, scale, untouched) => {
  const count = scaled(500, scale);
  const account = await server.addAccount('heavy');
  let terminals: Terminal[] = [];
  const filling = await besideNeighbour(server, async () => {
    terminals = await fill(server, [account], count);
    await rest(QUIET_MS, scale);
    return `Filling ${counted(count, 'terminal')}, and leaving them idle`;
  });
  const deleting = await besideNeighbour(server, async () => {
    await Promise.all(terminals.map((terminal) => remove(server, terminal)));
    return `Deleting ${counted(count, 'idle terminal')} at once`;
  });
  return { findings: [filling, deleting], later: memoryLeft(server, untouched, count, scale) };
};
