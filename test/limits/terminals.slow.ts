// The limits of terminals: on a server where a client can see the edge, and otherwise on the part that holds it.

import { once } from 'node:events';
import { PassThrough } from 'node:stream';
import { setImmediate as turn } from 'node:timers/promises';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import WebSocket, { WebSocketServer } from 'ws';
import { UNCOUNTED } from '../../server/memory/budget.ts';
import { createPeer } from '../../server/routes/peer.ts';
import { Input } from '../../server/terminal/input.ts';
import { PlainTerminal } from '../../server/terminal/plain.ts';
import { RemoteEmulator } from '../../server/terminal/screen/emulator.ts';
import { JobQueue } from '../../server/terminal/screen/job-queue.ts';
import { Screen } from '../../server/terminal/screen/screen.ts';
import { Viewer } from '../../server/terminal/viewer.ts';
import { openScreen, openViewer, textOf } from '../screen/support.ts';
import { PlainClient, V1Client } from '../support/terminal-clients.ts';
import { fakeTimers, KIB, MIB, plainServer, shared, times } from './support.ts';

const size = { cols: 80, rows: 24 };

describe('on a server', () => {
  const server = shared(plainServer({ limits: { terminalsPerUser: 3 } }));

  test('exited terminals: as many as may run', async () => {
    const ids = [];
    for (let count = 0; count < 4; count++) {
      const client = new V1Client(server, { profile: 'brief' });
      await client.frame('exit');
      ids.push(await client.id());
    }
    const kept = async () => (await server.api('GET /api/terminals')).body.terminals.map(({ id }) => id);
    await expect.poll(kept).toEqual(ids.slice(1));
  });

  test('clients that a terminal remembers: 200; viewers: 100', async () => {
    const first = new V1Client(server);
    const terminal = await first.id();
    const epochOf = async (index) => {
      const { socket } = new V1Client(server, { terminal, client: `tab${index}` });
      const epoch = await new Promise((resolve) =>
        socket.on('message', (data) => data.includes('"attached"') && resolve(JSON.parse(data).inputEpoch)),
      );
      socket.close();
      await once(socket, 'close');
      return epoch;
    };
    const epochs = [];
    for (let index = 0; index < 200; index++) epochs.push(await epochOf(index));
    expect(await epochOf(0)).toBe(epochs[0]);
    await epochOf(200);
    expect(await epochOf(1)).not.toBe(epochs[1]);

    await Promise.all(times(99, () => new V1Client(server, { terminal }).id()));
    expect((await new V1Client(server, { terminal }).frame('error')).message).toMatch(/100 viewers/);
  });

  test.each([
    ['cols', 1000],
    ['rows', 500],
  ])('%s in a query: %i', async (name, limit) => {
    const fitting = new V1Client(server, { [name]: limit, profile: 'brief' });
    await fitting.frame('exit');
    expect((await new V1Client(server, { [name]: limit + 1 }).frame('error')).code).toBe('INVALID_REQUEST');
  });

  test('a plain frame: 8 MiB', async () => {
    const client = new PlainClient(server);
    const frame = JSON.stringify({ type: 'resize', ...size });
    client.send(frame.padEnd(8 * MIB));
    expect(await client.run('echo on')).toBe('on');
    client.send(frame.padEnd(8 * MIB + 1));
    expect((await client.closed).code).toBe(1009);
  });

  test('scrollback: 2,000 lines', async () => {
    const oldestOf = async (lines) => {
      const client = new V1Client(server);
      client.type(`printf '\\033c'; seq ${lines}; exec cat\r`);
      await client.sees(new RegExp(`\n${lines}$`));
      const late = new V1Client(server, { terminal: await client.id() });
      late.terminal.options.scrollback = 5000;
      await late.sees(/\n100\n/);
      await server.api(`DELETE /api/terminals/${await client.id()}`);
      return late.text.split('\n')[0];
    };
    // The cursor has the last of the 24 rows.
    expect([await oldestOf(2023), await oldestOf(2024)]).toEqual(['1', '2']);
  });
});

describe('flow', () => {
  /** One whose client reads nothing. */
  const stalledPeer = () => ({
    backlog: 0,
    memory: UNCOUNTED,
    send: vi.fn(),
    close: vi.fn(),
    pause: vi.fn(),
    onClose() {},
    onMessage() {},
  });

  test('unsent bytes of a socket: 128 MiB', async () => {
    const listener = new WebSocketServer({ port: 0, host: '127.0.0.1' });
    await once(listener, 'listening');
    const client = new WebSocket(`ws://127.0.0.1:${listener.address().port}`);
    onTestFinished(() => void [client.terminate(), listener.close()]);
    const [[socket, request]] = await Promise.all([once(listener, 'connection'), once(client, 'open')]);
    const [peer, chunk] = [createPeer(socket, request.socket, 60_000, console), Buffer.alloc(64 * KIB)];
    while (peer.backlog <= 128 * MIB && socket.readyState === socket.OPEN) peer.send(chunk);
    expect(socket.readyState).toBe(socket.OPEN);
    peer.send(chunk);
    expect(socket.readyState).toBe(socket.CLOSING);
  });

  test('unread input: 17 MiB, with 200 bytes for each piece', () => {
    const pausesAt = (bytes) => {
      const peer = stalledPeer();
      const input = new Input();
      input.add(Buffer.alloc(bytes), input.writerFor(), peer);
      return peer.pause.mock.calls.length;
    };
    expect([pausesAt(17 * MIB - 64 * KIB), pausesAt(17 * MIB)]).toEqual([0, 1]);
  });

  test('unacknowledged output: 128 KiB', () => {
    const viewer = new Viewer(stalledPeer(), {});
    viewer.begin(size, vi.fn());
    for (const bytes of [128 * KIB - 1, 1]) viewer.output(Buffer.alloc(bytes));
    expect(viewer.isCurrent).toBe(true);
    viewer.output(Buffer.alloc(1));
    expect([viewer.isCurrent, viewer.peer.send.mock.calls.length]).toEqual([false, 2]);
  });

  test('unsent JSON frames: 1,000', () => {
    const viewer = new Viewer(stalledPeer(), {});
    times(1001, () => viewer.tell({ type: 'pong' }));
    expect(viewer.peer.send).toHaveBeenCalledTimes(1000);
    expect(viewer.peer.close).toHaveBeenCalledExactlyOnceWith(4008, expect.any(String));
  });

  test('unsent plain output: 128 KiB', async () => {
    const [peer, output] = [stalledPeer(), new PassThrough()];
    peer.send.mockImplementation((text) => {
      peer.backlog += text.length;
    });
    const process = { input: new PassThrough(), output, ended: new Promise(() => {}) };
    const sandbox = { whenSetUp() {}, openPty: () => process, activity: { noteOutput() {} } };
    void new PlainTerminal(peer, sandbox, size).run(Promise.resolve({}), () => {});
    const isPausedAfter = async (bytes) => {
      output.write('x'.repeat(bytes));
      await turn();
      return output.isPaused();
    };
    expect([await isPausedAfter(128 * KIB), await isPausedAfter(1)]).toEqual([false, true]);
  });

  test('unparsed output: 256 KiB, until half is left', () => {
    const onDrain = vi.fn();
    const emulator = new RemoteEmulator({ onDrain }, { send() {}, close() {} });
    expect([256 * KIB - 1, 1].map((bytes) => emulator.write(Buffer.alloc(bytes)))).toEqual([true, false]);
    emulator.receive({ type: 'consumed', bytes: 128 * KIB - 1 });
    expect(onDrain).not.toHaveBeenCalled();
    emulator.receive({ type: 'consumed', bytes: 1 });
    expect(onDrain).toHaveBeenCalledOnce();
  });
});

describe('the screen', () => {
  test.each([16, 17])('%i waiting resizes, of which the last 16 are applied', (count) => {
    const resize = vi.spyOn(Screen.prototype, 'resize');
    onTestFinished(() => resize.mockRestore());
    const queue = new JobQueue(size, 10, () => {});
    times(count, (index) => queue.push({ type: 'resize', size: { cols: 100 + count - index, rows: 24 } }));
    queue.takeTurn(Infinity);
    expect(resize.mock.calls.map(([{ cols }]) => cols)).toEqual(times(16, (index) => 116 - index));
  });

  test('answers to queries: 256 KiB a second', () => {
    fakeTimers({ toFake: ['performance'] });
    vi.advanceTimersByTime(1);
    const queue = new JobQueue(size, 10, () => {});
    const answered = (count) => {
      queue.push({ type: 'write', bytes: Buffer.from('\x1b[5n'.repeat(count)) });
      return queue.takeTurn(Infinity).find(({ type }) => type === 'consumed')?.reply.length ?? 0;
    };
    expect([answered(64 * KIB), answered(1)]).toEqual([256 * KIB, 0]);
    vi.advanceTimersByTime(1001);
    expect(answered(1)).toBe(4);
  });

  const shown = (text) => {
    const viewer = openViewer();
    viewer.write(text);
    return viewer;
  };
  test.each([
    ['repeats', 1024, (count) => textOf(shown(`x\x1b[${count}b`)).join('').length - 1, 1024],
    ['a string', 8192, (chars) => shown(`\x1b]${'2;'.padEnd(chars, 'x')}\x07`).title.replace(/^x/, '2;x').length, 0],
    ['a cell', 32, (units) => textOf(shown('e'.padEnd(units, '\u0301')))[0].length, 32],
  ])('%s: %i', (_, limit, kept, past) => {
    expect([kept(limit), kept(limit + 1)]).toEqual([limit, past]);
  });

  const link = (index, chars) => `\x1b]8;;${`https://example.com/${index}/`.padEnd(chars, 'x')}\x07`;
  test('link targets: 512 Ki characters', () => {
    const keepsFirst = (count) => !!shown(times(count, (index) => link(index, 8000)).join('')).internals.link(1);
    expect([keepsFirst(65), keepsFirst(66)]).toEqual([true, false]);
  });

  test('link targets in a repaint: 1 Mi characters', () => {
    const paintedOf = (count) => {
      const screen = openScreen();
      screen.write(`${link(0, 8000)}${'a'.repeat(2 * count)}\x1b]8;;\x07\x1b[H`);
      for (let cell = 0; cell < 2 * count; cell += 2)
        screen.write(`\x1b[${Math.floor(cell / 80) + 1};${(cell % 80) + 1}H-`);
      return Buffer.from(screen.repaint()).toString().split('https://').length - 1;
    };
    expect(paintedOf(130)).toBe(130);
    expect(paintedOf(134)).toBeLessThan(134);
  });

  test('scrollback in a repaint: 8 MiB', () => {
    const screen = openScreen({ cols: 1000, rows: 2 }, 2000);
    const row = `${'\x1b[38;2;100;100;100mx\x1b[38;2;200;200;200mx'.repeat(490)}\r\n`;
    const painted = (rows) => {
      screen.write(row.repeat(rows));
      const bytes = Buffer.from(screen.repaint());
      return [Math.round((bytes.length / MIB) * 10) / 10, bytes.includes('oldest')];
    };
    screen.write(`oldest\r\n${row.repeat(10)}`);
    const rowBytes = screen.repaint().length / 10;
    expect([painted(Math.round((7.9 * MIB) / rowBytes) - 10), painted(20)]).toEqual([
      [7.9, true],
      [8, false],
    ]);
  });
});
