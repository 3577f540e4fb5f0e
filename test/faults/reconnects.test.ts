// Every tab connects at once, as after a restart, while the server is too busy to accept them.
import { once } from 'node:events';
import { connect } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { startServer } from '../support/server.ts';

test.runIf(process.platform === 'linux')('800 connections wait for a busy server, and each is answered', async () => {
  const server = await startServer();
  server.child.kill('SIGSTOP');
  onTestFinished(() => void server.child.kill('SIGCONT'));
  const sockets = Array.from({ length: 800 }, () => connect(server.port, '127.0.0.1'));
  await Promise.all(sockets.map((socket) => once(socket, 'connect')));
  server.child.kill('SIGCONT');
  const answers = sockets.map(async (socket) => {
    socket.write(`GET /healthz HTTP/1.1\r\nHost: 127.0.0.1:${server.port}\r\nConnection: close\r\n\r\n`);
    return `${Buffer.concat(await socket.toArray())}`.split('\r\n')[0];
  });
  expect(new Set(await Promise.all(answers))).toEqual(new Set(['HTTP/1.1 200 OK']));
});
