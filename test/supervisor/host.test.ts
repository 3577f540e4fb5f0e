// Terminals through stops and crashes of the server, with the supervisor on the host.
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { startServer, TestServer } from '../support/server.ts';
import { V1Client } from '../support/terminal-clients.ts';
import { isAlive, numbers, programsOf, SHELL } from './support.ts';

const profiles = {
  kept: { ...SHELL, persist: true },
  shell: SHELL,
  deaf: { command: ['sh', '-c', "trap '' HUP; echo up; sleep 999"], persist: true },
  flood: { command: ['yes'] },
};
const KILL_THREADS = `process.on('worker', (worker) => process.once('SIGUSR2', () => worker.terminate()))`;

const server = new TestServer({ profiles });
server.env.NODE_OPTIONS = `--import=data:text/javascript,${encodeURIComponent(KILL_THREADS)}`;
const inHome = (name) => join(server.home, name);
const read = (name) => (existsSync(inHome(name)) ? readFileSync(inHome(name), 'utf8') : '');
const crash = () => server.stop('SIGKILL').then(() => server.start());

async function closeAll() {
  const { terminals } = (await server.api('GET /api/terminals')).body;
  await Promise.all(terminals.map(({ id }) => server.api(`DELETE /api/terminals/${id}`)));
}

beforeAll(async () => void (await server.start()));
afterEach(closeAll);
afterAll(() => server.dispose());

test.each(['SIGTERM', 'SIGKILL'])('input that is typed through a %s arrives exactly once', async (signal) => {
  const first = new V1Client(server, { client: 'typist' });
  first.type(`echo ready$((0+1)); cat >${signal}\r`);
  await first.sees('ready1');
  first.send({ type: 'ping' });
  const before = (await first.frame('pong')).inputBytes;
  let typed = '';
  const typing = setInterval(() => {
    const line = `${typed.length}\n`;
    typed += line;
    first.type(line);
    first.send({ type: 'ping' });
  }, 2);
  await expect.poll(() => read(signal).length).toBeGreaterThan(200);
  await server.stop(signal);
  clearInterval(typing);
  const confirmed = (await first.frame('pong')).inputBytes - before;
  await expect.poll(() => read(signal).length).toBeGreaterThanOrEqual(confirmed);

  await server.start();
  const second = new V1Client(server, { client: 'typist', terminal: await first.id() });
  const { inputBytes, inputEpoch } = await second.frame('attached');
  expect(inputEpoch).toBe((await first.frame('attached')).inputEpoch);
  second.type(`${typed.slice(inputBytes - before)}end\n`);
  await expect.poll(() => read(signal)).toBe(`${typed}end\n`);
});

test('a crash right after output keeps all scrollback, and each query is answered once', async () => {
  const first = new V1Client(server);
  const script = [
    "stty -icanon -echo; seq 800; printf '\\033[5n'; read -rn4; echo answered$((0+1))",
    "until [ -e go ]; do sleep 0.05; done; printf '\\033[9;9H\\033[6n'; : >asked; cat -v >answers",
  ];
  first.type(`${script.join('; ')}\r`);
  await first.sees('answered1');
  await server.stop('SIGKILL');
  writeFileSync(inHome('go'), '');
  await expect.poll(() => existsSync(inHome('asked'))).toBe(true);
  await server.start();
  await expect.poll(() => read('answers')).not.toBe('');
  await crash();
  const again = new V1Client(server, { terminal: await first.id() });
  await again.sees(numbers(1, 800));
  again.type('end');
  await expect.poll(() => read('answers')).toBe('^[[9;9Rend');
});

test('terminals that open and close as the server is killed leave no program', async () => {
  const closing = [1, 2, 3].map(() => new V1Client(server, { profile: 'deaf' }));
  await Promise.all(closing.map((client) => client.sees('up')));
  for (const client of closing) client.send({ type: 'kill' });
  const opening = [1, 2, 3, 4, 5, 6].map(() => new V1Client(server, { profile: 'deaf' }));
  for (const client of opening) client.socket.on('error', () => {});
  await opening[0].opened;
  await crash();
  await closeAll();
  await expect.poll(() => programsOf(server)).toEqual([]);
});

test('a ping and a kill pass a paste that the program does not read', async () => {
  const client = new V1Client(server);
  client.type('stty raw -echo; echo ready$((0+1)); sleep 999\r');
  await client.sees('ready1');
  client.socket.send(Buffer.alloc(8_000_000, 'x'));
  client.send({ type: 'ping' });
  expect((await client.frame('pong')).inputBytes).toBeLessThan(8_000_000);
  client.send({ type: 'kill' });
  expect((await client.frame('exit')).reason).toBe('TERMINAL_CLOSED');
});

test('an emulator thread that dies ends no program, and the screen is rebuilt', async () => {
  let client = new V1Client(server, { profile: 'shell' });
  const [pid, terminal] = [await client.run('echo $$'), await client.id()];
  for (const last of [300, 600]) {
    client.type(`seq ${last - 299} ${last}\r`);
    await client.sees(`${last}\n$`);
    server.child.kill('SIGUSR2');
    expect((await client.closed).code).toBe(1013);
    client = new V1Client(server, { terminal });
    // Output that two threads in a row died on is taken for the cause, unless a checkpoint came between.
    await client.sees(last === 300 ? numbers(1, 300) : /599\n600|output was dropped/);
    expect(await client.run('echo $$')).toBe(pid);
  }
});

test('doctor leaves the terminals of a running server alone, and no file behind', async () => {
  const client = new V1Client(server, { profile: 'shell' });
  const pid = await client.run('echo $$');
  const links = () => readdirSync(join(server.dataDir, 'links'));
  const before = links();
  expect((await server.cli('doctor')).stdout).toMatch(/isolates nothing/);
  expect(await client.run('echo $$')).toBe(pid);
  await expect.poll(links).toEqual(before);
});

test('SIGTERM under load gives exit code 0, refuses a late terminal, and leaves nothing running', async () => {
  const shell = new V1Client(server, { profile: 'shell' });
  const supervisor = await shell.run("(trap '' HUP; exec sleep 999) >/dev/null & echo $PPID");
  const floods = [1, 2, 3].map(() => new V1Client(server, { profile: 'flood' }));
  await Promise.all(floods.map((client) => once(client.socket, 'message')));
  const stopped = server.stop();
  await floods[0].closed;
  const late = new V1Client(server);
  late.socket.on('error', () => {});
  await late.closed;
  expect([await stopped, late.frames.filter(({ type }) => type === 'attached')]).toEqual([0, []]);
  await expect.poll(() => [programsOf(server), isAlive(supervisor)]).toEqual([[], false]);
  await server.start();
});

test('nothing is left after a stop of the sandbox, a crash just after an exit, or the removal of the data folder', async () => {
  const own = await startServer({ profiles });
  async function leavesNothing(profile: string, way: (client: V1Client) => Promise<unknown>) {
    const client = new V1Client(own, { profile });
    const supervisor = await client.run("(trap '' HUP; exec sleep 999) >/dev/null & echo $PPID");
    await way(client);
    await expect.poll(() => [programsOf(own), isAlive(supervisor)]).toEqual([[], false]);
  }
  await leavesNothing('kept', () => own.api('POST /api/sandbox/stop'));
  await leavesNothing('shell', async (client) => {
    client.type('exit\r');
    await client.closed;
    await own.stop('SIGKILL');
  });
  await own.start();
  await leavesNothing('kept', () => own.stop('SIGINT').then(() => rmSync(own.dataDir, { recursive: true })));
});
