// The TCP ports that programs listen on, where the loopback reaches them.
import { readdirSync, readlinkSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { MARKER_VARIABLE } from './protocol.ts';
import { readText } from './trees.ts';

export const MAX_LISTED_PORTS = 100;
const TABLES = ['/proc/net/tcp', '/proc/net/tcp6'];
/** A row of /proc/net/tcp in the state LISTEN: address, port and inode. */
const LISTENER = /^ *\d+: (\w+):(\w+) \S+ 0A (?:\S+ +){5}(\d+)/gm;
/** Any address, 127.0.0.1, ::1 and ::ffff:127.0.0.1, as the kernel prints them. */
const ON_LOOPBACK = /^(0+|0100007F|0{24}01000000|0{16}FFFF00000100007F)$/;
const MAX_ANCESTORS = 32;

/** By inode: the name of the socket's program, or undefined for a socket that is not the user's. */
let commands = new Map<string, string | undefined>();

function orNone<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

/** Ancestors count, since servers such as nginx write over their environment. */
function isMarked(pid: string, markers: string[], depth = 0): boolean {
  const env = `\0${readText(`/proc/${pid}/environ`)}`;
  if (markers.some((marker) => env.includes(`\0${MARKER_VARIABLE}=${marker}`))) return true;
  const parent = /^.*\) \S (\d+)/s.exec(readText(`/proc/${pid}/stat`))?.[1];
  return !!parent && depth < MAX_ANCESTORS && isMarked(parent, markers, depth + 1);
}

/** Node.js names its first thread, so the command line says more than `comm`. */
const commandOf = (pid: string) => /^(?:[^\0 ]*\/)?([^\0 :]{0,40})/.exec(readText(`/proc/${pid}/cmdline`))?.[1] ?? '';

/** A launcher, such as npx, hands its input on to the real program. That gives the commands it runs another. */
function isOneOf(pids: number[], pid: string): boolean {
  const inputOf = (each: number | string) => orNone(() => readlinkSync(`/proc/${each}/fd/0`));
  const input = inputOf(pid);
  return pids.some((each) => `${each}` === pid || (/^(socket|pipe):/.test(input ?? '') && inputOf(each) === input));
}

function findHolders(inodes: string[]): Map<string, string> {
  const holders = new Map<string, string>();
  const wanted = new Map(inodes.map((inode) => [`socket:[${inode}]`, inode]));
  // The newest process first: it is the likeliest to hold a new socket.
  for (const pid of readdirSync('/proc').reverse()) {
    if (holders.size === wanted.size) break;
    for (const fd of (/^\d+$/.test(pid) && orNone(() => readdirSync(`/proc/${pid}/fd`))) || []) {
      const inode = wanted.get(orNone(() => readlinkSync(`/proc/${pid}/fd/${fd}`)) ?? '');
      if (inode) holders.set(inode, pid);
    }
  }
  return holders;
}

/** On a machine that is shared with others, `markers` are the starts of the markers of the user's programs. */
export async function listListening(
  markers?: string[],
  hiding: () => number[] = () => [],
): Promise<{ port: number; command: string }[]> {
  // The kernel takes milliseconds over these, which no echo should wait for.
  const tables = await Promise.all(TABLES.map((path) => readFile(path, 'utf8').catch(() => '')));
  const sockets = [...tables.join('').matchAll(LISTENER)]
    .filter(([, address = '']) => ON_LOOPBACK.test(address))
    .map(([, , port = '', inode = '']) => ({ port: Number.parseInt(port, 16), inode }));
  const holders = findHolders(sockets.map(({ inode }) => inode).filter((inode) => !commands.has(inode)));
  const describe = (pid?: string) => {
    if (pid === `${process.pid}` || (markers && !(pid && isMarked(pid, markers)))) return undefined;
    if (pid && isOneOf(hiding(), pid)) return undefined;
    return pid ? commandOf(pid) : '';
  };
  commands = new Map(
    sockets.map(({ inode }) => [inode, commands.has(inode) ? commands.get(inode) : describe(holders.get(inode))]),
  );
  const byPort = new Map(sockets.map(({ port, inode }) => [port, commands.get(inode) ?? '']));
  // A port that is also someone else's, at another address, would lead to them.
  for (const { port, inode } of sockets) if (commands.get(inode) === undefined) byPort.delete(port);
  const ports = [...byPort].map(([port, command]) => ({ port, command }));
  return ports.sort((a, b) => a.port - b.port).slice(0, MAX_LISTED_PORTS);
}
