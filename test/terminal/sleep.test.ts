// Quiet terminals sleep, and nobody notices.
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { lastCastOf, replay } from '../recordings/casts.ts';
import { numbers } from '../supervisor/support.ts';
import { missingProgram, needing } from '../support/needs.ts';
import { V1Client } from '../support/terminal-clients.ts';
import { filled, sleepyServer } from './sleepy-server.ts';

test('a viewer gets all of it without waking it; output, a resize and the exit lose nothing', async () => {
  const { server, newsOf, putToSleep } = sleepyServer();
  const { client, terminal } = await filled(await server.start());
  await putToSleep(terminal);
  await expect.poll(() => readFileSync(join(server.dataDir, 'screens', terminal), 'hex')).toMatch(/^1f8b/);
  const second = new V1Client(server, { terminal });
  await expect.poll(() => second.text).toBe(client.text);
  expect(second.frames.find(({ type }) => type === 'repaint').scrollbackFollows).toBe(true);
  expect(newsOf(terminal)).toEqual(['sleeps']);

  // A viewer attaches while it is being rebuilt.
  client.type("printf '\\a'; seq 301 600\r");
  const third = new V1Client(server, { terminal });
  await client.sees(`${numbers(301, 600)}\n$`);
  await expect.poll(() => third.text).toBe(client.text);

  await putToSleep(terminal);
  client.resize(40, 10);
  await client.frame('size');
  const narrow = new V1Client(server, { terminal });
  await narrow.sees(numbers(1, 300));
  expect([narrow.terminal.cols, narrow.terminal.rows]).toEqual([40, 10]);

  await putToSleep(terminal);
  client.send({ type: 'kill' });
  await client.frame('exit');
  await new V1Client(server, { terminal }).sees(new RegExp(`${numbers(1, 300)}.*${numbers(301, 600)}`, 's'));
});

test('a little plain output is shown and saved without waking it, and more wakes it', async () => {
  const { server, newsOf, putToSleep } = sleepyServer();
  const { client, terminal } = await filled(await server.start(), { profile: 'kept' });
  const saved = () => readFileSync(join(server.dataDir, 'screens', terminal), 'latin1');
  const isShownToNewViewer = async (text) => {
    const viewer = new V1Client(server, { terminal });
    await expect.poll(() => viewer.text).toBe(text);
    return viewer;
  };
  await putToSleep(terminal);
  for (const word of ['first', 'second']) {
    await client.run(`echo ${word}`);
    await expect.poll(saved).toContain(`>${word}<`);
    await isShownToNewViewer(client.text);
  }
  await expect.poll(() => server.child.kill('SIGUSR2') && saved(), { interval: 500 }).toMatch(/^.\u008b/);

  await client.run('echo unsaved');
  await server.stop('SIGKILL');
  await server.start();
  const again = new V1Client(server, { terminal });
  await again.sees('>unsaved<');
  expect(again.text.match(/>(first|second|unsaved)</g)).toEqual(['>first<', '>second<', '>unsaved<']);
  expect(newsOf(terminal)).toEqual(['sleeps']);

  again.type(`for n in $(seq 20); do printf '%01000d\\n' $n; done; echo "end"ed\r`);
  await again.sees('ended\n$');
  expect((await isShownToNewViewer(again.text)).text).toContain(numbers(1, 300));
  expect(newsOf(terminal)).toEqual(['sleeps', 'wakes']);
});

test('half a character, modes and colours outlast a sleep, and no query is answered twice', async () => {
  const { server, putToSleep } = sleepyServer();
  const client = new V1Client(await server.start(), { profile: 'cut' });
  await client.sees('up');
  const terminal = await client.id();
  await putToSleep(terminal);
  client.send({ type: 'colors', foreground: '#000000', background: '#ffffff' });
  client.type('\r');
  const answers = '^[]4;1;rgb:1010/2020/3030^[\\^[]11;rgb:ffff/ffff/ffff^[\\^[[?2004;1$y';
  await expect.poll(() => client.text).toBe(`up €${answers}`);
  await new V1Client(server, { terminal }).sees(`up €${answers}`);
});

test('after a crash it is taken up asleep, with its title, and a thread that dies loses nothing', async () => {
  const { server, newsOf, putToSleep } = sleepyServer();
  const { client, terminal } = await filled(await server.start(), { profile: 'kept' });
  await putToSleep(terminal);
  for (const signal of ['SIGKILL', 'SIGTERM']) {
    await server.stop(signal);
    await server.start();
    const list = async () => (await server.api('GET /api/terminals')).body.terminals;
    await expect.poll(list).toMatchObject([{ state: 'running', title: 'büild' }]);
  }
  const again = new V1Client(server, { terminal });
  await expect.poll(() => again.text).toBe(client.text);
  expect(newsOf(terminal)).toEqual(['sleeps']);

  await again.run("printf '\\a'");
  await again.sees(/\$ ?$/);
  const second = new V1Client(server, { terminal });
  await expect.poll(() => second.text).toBe(again.text);
  server.child.kill('SIGURG');
  expect((await again.closed).code).toBe(1013);
  const last = new V1Client(server, { terminal });
  await expect.poll(() => last.text).toBe(again.text);
  expect(await last.run('echo on')).toBe('on');
});

test('a recording that begins while it sleeps has its screen, and a lost file costs only the scrollback', async () => {
  const { server, putToSleep } = sleepyServer();
  const { client, terminal } = await filled(await server.start());
  await putToSleep(terminal);
  const file = join(server.dataDir, 'screens', terminal);
  // Compressing it would bring it back.
  await expect.poll(() => readFileSync(file, 'hex')).toMatch(/^1f8b/);
  rmSync(file);
  await server.api(`POST /api/terminals/${terminal}/recording`);
  await client.run('echo woken');
  await server.api(`DELETE /api/terminals/${terminal}/recording`);
  expect(await replay(await lastCastOf(server))).toMatch(/299\n300\n.*>woken</s);
  await new V1Client(server, { terminal }).sees(/^278\n.*299\n300\n.*>woken</s);
});

test('when it is deleted, its viewer and its recording get the last words, and no screen is left', async () => {
  const { server, newsOf, putToSleep } = sleepyServer();
  const { client, terminal } = await filled(await server.start());
  await server.api(`POST /api/terminals/${terminal}/recording`);
  client.type(`trap 'printf "fare%s" well; exit' HUP; echo "arm"ed; while :; do sleep 100 & wait; done\r`);
  await client.sees('armed');
  await putToSleep(terminal);
  await server.api(`DELETE /api/terminals/${terminal}`);
  await client.sees('farewell');
  expect(await replay(await lastCastOf(server))).toContain('farewell');
  expect(newsOf(terminal)).toEqual(['sleeps']);
  expect(readdirSync(join(server.dataDir, 'screens'))).toEqual([]);
});

needing(missingProgram('prlimit'))('a server that has run out of descriptors', () => {
  test.each(['its thread', 'no thread'])(
    'wakes a terminal whole once it has some again, with %s running',
    async (threads) => {
      const { server, putToSleep, isAsleep } = sleepyServer();
      const { terminal } = await filled(await server.start(), { profile: 'kept' });
      await putToSleep(terminal);
      if (threads === 'no thread') {
        await server.stop();
        await server.start();
      }
      const client = new V1Client(server, { terminal });
      await client.run(':');
      const prlimit = (...args) => `${execFileSync('prlimit', [`--pid=${server.child.pid}`, ...args])}`.trim();
      const usual = prlimit('--nofile', '--output=SOFT', '--noheadings');
      prlimit('--nofile=0:');
      // The bell wakes it.
      await client.run("printf '\\a' >&2; echo during");
      await expect.poll(() => isAsleep(terminal)).toBe(false);
      prlimit(`--nofile=${usual}:`);
      await new V1Client(server, { terminal }).sees(new RegExp(`${numbers(1, 300)}.*>during<`, 's'));
      expect(server.log).not.toContain('the emulator failed');
    },
  );
});

test('a user whose screens pass the budget is slowed, is refused nothing and loses nothing', async () => {
  const { server } = sleepyServer({ memory: '16m' });
  await server.start();
  const busy = new V1Client(server, { profile: 'shell', cols: 600 });
  busy.type('seq 2100; while sleep 0.1; do printf .; done\r');
  await busy.sees('2100\n.');
  busy.resize(1000, 24);
  await busy.frame('size');
  busy.type('\x03');
  await busy.sees(/\^C\s*\$ ?$/);
  // Its screen is now larger than the whole budget, and still answers a query.
  busy.type("seq 5001 5300; stty -icanon -echo; printf '\\033[6n'; head -c1 >/dev/null; echo answered$?\r");
  await busy.sees('answered0');
  const late = new V1Client(server, { terminal: await busy.id() });
  await late.sees(numbers(1000, 2100));
  await late.sees(numbers(5001, 5300));
  expect(await new V1Client(server, { profile: 'shell' }).run('echo another')).toBe('another');
  expect(busy.frames.filter(({ type }) => type === 'exit')).toEqual([]);
});
