// The supervisor: holds a sandbox's programs, so that they outlive the server. docs/supervisor.md describes it.
// Arguments: the start of its programs' markers, then a socket to listen on, or a folder of pipes and a socket to dial.
// Standard input is the environment for its programs. It says "ready", and closes its output.
import { closeSync, openSync, readFileSync, writeSync } from 'node:fs';
import { answerKnocks, listenOnHost } from './doors.ts';
import { Programs } from './programs.ts';
import type { Ping } from './protocol.ts';
import { loadNative } from './pty.ts';
import { serve, type Transport } from './serve.ts';
import { endTree } from './trees.ts';

/** How long a new supervisor waits for its first server. */
const FIRST_LINK_MS = 30_000;
/** A pipe does not always close when its server has gone. A socket does. */
const SILENT_PIPE_MS = 120_000;
/** The longest wait of one timer. */
const MAX_TIMER_MS = 2 ** 31 - 1;
const COLLECT_GARBAGE_MS = 10_000;

const [marker = '', path = '', serverSocket] = process.argv.slice(2);
const variables = readFileSync(0, 'utf8').matchAll(/([^=\0]+)=([^\0]*)/g);
const programs = new Programs(Object.fromEntries([...variables].map((match) => match.slice(1))), !!serverSocket);

let outliveMs = FIRST_LINK_MS;
let outliveTimer: NodeJS.Timeout | undefined;
let closeLink: (() => void) | undefined;

function awaitServer(): void {
  closeLink = undefined;
  outliveTimer = setTimeout(giveUp, programs.ids.length ? outliveMs : 0);
}

async function giveUp(): Promise<void> {
  await programs.forgetAll({ butPersistent: true });
  if (!closeLink && programs.ids.length === 0) process.exit(0);
}

const shutDown = () => void programs.forgetAll().then(() => process.exit(0));

/** The newest server is the one that counts. */
function takeLink(transport: Transport): void {
  closeLink?.();
  clearTimeout(outliveTimer);
  const silence = transport.from === (transport.to as unknown) ? undefined : setTimeout(() => close(), SILENT_PIPE_MS);
  const onPing = (ping: Ping) => {
    outliveMs = Math.min(ping.outliveMs, MAX_TIMER_MS);
    silence?.refresh();
  };
  const close = serve(transport, programs, onPing, () => {
    clearTimeout(silence);
    awaitServer();
  });
  closeLink = close;
}

/** V8 would keep a flood's garbage until the next flood. */
function returnMemoryWhenIdle(): void {
  let lastUse = 0;
  setInterval(() => {
    const { rss } = process.memoryUsage();
    if (Math.abs(rss - lastUse) > 2 ** 20) globalThis.gc?.();
    lastUse = rss;
  }, COLLECT_GARBAGE_MS);
}

loadNative();
if (serverSocket) await answerKnocks(path, serverSocket, takeLink);
else await listenOnHost(path, takeLink, () => closeLink || shutDown());
// What a supervisor that was killed has left behind. Nobody can reach those programs any more.
await endTree({ marker });
// link.sh finds it by this name, and `pkill node` does not.
process.title = 'sandterm-keeper';
for (const signal of ['SIGHUP', 'SIGINT', 'SIGUSR1']) process.on(signal, () => {});
process.on('SIGTERM', shutDown);
if (!closeLink) outliveTimer = setTimeout(giveUp, FIRST_LINK_MS);
returnMemoryWhenIdle();
writeSync(1, 'ready\n');
for (const fd of [1, 2]) {
  closeSync(fd);
  openSync('/dev/null', 'w');
}
