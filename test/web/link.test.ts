// When a silent socket is given up. The socket is real, and the test moves the clock.
import { once } from 'node:events';
import { expect, onTestFinished, test, vi } from 'vitest';
import WebSocket, { WebSocketServer } from 'ws';
import { Link } from '../../web/client/link.ts';

async function openLink(awaitedBytes = 0) {
  const server = new WebSocketServer({ host: '127.0.0.1', port: 0 });
  await once(server, 'listening');
  vi.stubGlobal('WebSocket', WebSocket);
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
  const events = new EventTarget();
  let isLost = false;
  const link = new Link({
    address: async () => `ws://127.0.0.1:${server.address().port}`,
    awaitedBytes: () => awaitedBytes,
    onOpen: () => events.dispatchEvent(new Event('open')),
    onMessage: () => events.dispatchEvent(new Event('message')),
    onLost: () => {
      isLost = true;
    },
  });
  onTestFinished(() => {
    link.close();
    server.close();
    vi.useRealTimers();
    vi.unstubAllGlobals();
  });
  link.open();
  const [[peer]] = await Promise.all([once(server, 'connection'), once(events, 'open')]);
  return {
    async answerAfter(ms) {
      vi.advanceTimersByTime(ms);
      expect(isLost).toBe(false);
      peer.send('{"type":"pong"}');
      await once(events, 'message');
    },
    silenceUntilLost() {
      let ms = 0;
      for (; !isLost && ms < 60_000; ms += 100) vi.advanceTimersByTime(100);
      return ms;
    },
  };
}

test('a link that goes silent is given up within 5 s', async () => {
  expect((await openLink()).silenceUntilLost()).toBe(4500);
});

test('a link that grows slow is given more time, until it has been quick for a while', async () => {
  const link = await openLink();
  for (const ms of [3000, 5500, 10_000]) await link.answerAfter(ms);
  for (let second = 0; second < 11; second++) await link.answerAfter(1000);
  expect(link.silenceUntilLost()).toBe(4500);
});

test('a large repaint is given the time to cross a slow link', async () => {
  expect((await openLink(320_000)).silenceUntilLost()).toBe(20_000);
});
