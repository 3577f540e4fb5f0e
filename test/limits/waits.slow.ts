// The limits that are waited for, side by side. Those of five minutes or more run at a second a minute: see clock.mjs.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import WebSocket from 'ws';
import { filesOf } from '../files/support.ts';
import { PlainClient } from '../support/terminal-clients.ts';
import { capped, KIB, MIB, plainServer, profiles } from './support.ts';

const server = capped(plainServer());
/** A request's body says how it is answered. */
const upstream = createServer(async (request, response) => {
  const {
    status = 200,
    type = 'application/json',
    bytes = 2,
    before = 0,
    midway = 0,
  } = await new Response(request).json();
  await sleep(before);
  response.writeHead(status, { 'content-type': type }).write('{');
  await sleep(midway);
  response.end('}'.padStart(bytes - 1));
});
let gateway;

beforeAll(async () => {
  await once(upstream.listen(0, '127.0.0.1'), 'listening');
  const address = `http://127.0.0.1:${upstream.address().port}`;
  server.configure({ profiles, heartbeat: '1s', gateway: { apiKey: 'made-up', upstream: address, port: 0 } });
  await server.start();
});
afterAll(() => {
  upstream.close().closeAllConnections();
  return server.dispose();
});

async function relayed(script) {
  const [url, token] = gateway;
  const init = { method: 'POST', body: JSON.stringify(script), headers: { authorization: `Bearer ${token}` } };
  const outcome = async (response: Response) => [response.status, (await response.text()).length];
  return fetch(`${url}/v1/messages`, init)
    .then(outcome)
    .catch(() => 'cut off');
}

test('a terminal is told of the gateway', async () => {
  gateway = (await new PlainClient(server).run('echo $ANTHROPIC_BASE_URL $ANTHROPIC_AUTH_TOKEN')).split(' ');
  expect(await relayed({})).toEqual([200, 2]);
});

test.each(['application/json', 'text/event-stream'])('a reply, or an event, of type %s: 16 MiB', async (type) => {
  expect(await relayed({ type, bytes: 16 * MIB })).toEqual([200, 16 * MIB]);
  expect(await relayed({ type, bytes: 16 * MIB + 1 })).toBe('cut off');
});

test("the upstream's error body: 64 KiB", async () => {
  expect(await relayed({ status: 400, bytes: 64 * KIB })).toEqual([400, 64 * KIB]);
  expect((await relayed({ status: 400, bytes: 64 * KIB + 1 }))[0]).toBe(502);
});

describe.concurrent('time', () => {
  const HEAD = 'GET /healthz HTTP/1.1\r\nHost: 127.0.0.1\r\n';
  const dial = () => connect(server.port, '127.0.0.1');
  const answerTo = async (socket, text) => {
    socket.write(text);
    return `${await once(socket, 'data')}`.slice(9, 12);
  };

  test("to send a request's headers: 60 s, checked every 30 s", async () => {
    const [slow, stuck, began] = [dial(), dial(), Date.now()];
    slow.write(HEAD);
    const refusal = answerTo(stuck, HEAD).then((status) => [status, Date.now() - began]);
    await sleep(58_000);
    expect(await answerTo(slow, '\r\n')).toBe('200');
    const [status, ms] = await refusal;
    expect([status, ms >= 60_000, ms < 95_000]).toEqual(['408', true, true]);
  });

  test('of an idle connection: 72 s', async () => {
    const [early, late] = [dial(), dial()];
    await Promise.all([early, late].map((socket) => answerTo(socket, `${HEAD}\r\n`)));
    await sleep(70_000);
    expect([await answerTo(early, `${HEAD}\r\n`), late.closed]).toEqual(['200', false]);
    await sleep(6000);
    expect([early.closed, late.closed]).toEqual([false, true]);
  });

  test('of silence on a socket: 4 beats', async () => {
    const pingsWhenAnswering = (every) =>
      new Promise((resolve) => {
        const socket = new WebSocket(`ws://127.0.0.1:${server.port}/ws?token=${server.key}`, { autoPong: false });
        let pings = 0;
        socket.on('close', () => resolve(pings));
        socket.on('ping', () => (++pings === 10 ? socket.close() : pings % every || socket.pong()));
      });
    expect(await Promise.all([4, 5].map(pingsWhenAnswering))).toEqual([10, 4]);
  });

  test('of a transfer that moves nothing: 5 min', async () => {
    const files = filesOf(server);
    const statusAfter = async (ms) => {
      const upload = files.open(`paused-${ms}`, 2);
      await sleep(ms);
      upload.end('x');
      return (await upload.answer)?.status;
    };
    expect(await Promise.all([4000, 7000].map(statusAfter))).toEqual([201, undefined]);
    expect(files.sh('ls')).toBe('paused-4000\n');
  });

  test('of silence from the upstream: 11 min', async () => {
    const scripts = [{ before: 10_000 }, { midway: 10_000 }, { before: 13_000 }, { midway: 13_000 }];
    expect(await Promise.all(scripts.map(relayed))).toEqual([[200, 2], [200, 2], [502, expect.any(Number)], 'cut off']);
  });
});
