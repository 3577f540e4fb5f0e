// ssh at its limit and without a supervisor, and logins at theirs.
import { once } from 'node:events';
import { expect, onTestFinished, test, vi } from 'vitest';
import WebSocket from 'ws';
import { Logins } from '../../server/auth/logins.ts';
import { docker, withDocker } from '../support/needs.ts';
import { startServer } from '../support/server.ts';

withDocker('ssh', () => {
  test('a user has 32 connections, and closing them leaves no process', async () => {
    const server = await startServer({ sandbox: { driver: 'docker' } });
    const { hostKey: key } = (await server.api('POST /api/ssh')).body;
    const open = () => new WebSocket(`${server.url}/ssh?${new URLSearchParams({ token: server.key, key })}`);
    const sockets = Array.from({ length: 32 }, open);
    for (const [greeting] of await Promise.all(sockets.map((socket) => once(socket, 'message')))) {
      expect(`${greeting}`).toMatch(/^SSH-2.0-OpenSSH/);
    }
    expect((await once(open(), 'close')).map(String)).toEqual(['4002', expect.stringContaining('32 ssh connections')]);
    for (const socket of sockets) socket.terminate();
    const left = () => docker('exec', server.containerOf(), 'sh', '-c', "pgrep -af '[s]shd'; true");
    await expect.poll(left, { interval: 500 }).toBe('');
  });

  test('it works by exec too', async () => {
    const server = await startServer({ sandbox: { driver: 'docker', supervisor: false } });
    const result = await server.cli('ssh', '--', '-F', '/dev/null', '-n', 'id -un; exit 4');
    expect(result).toEqual({ code: 4, stdout: 'sandbox\n', stderr: '' });
  });
});

test('a login waits for 10 minutes, among at most 10,000', () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const logins = new Logins();
  const [first, second] = Array.from({ length: 10_001 }, () => logins.begin('laptop', '127.0.0.1'));
  expect(() => logins.collect(first.secret)).toThrow('expired');
  vi.advanceTimersByTime(10 * 60_000 - 1);
  expect(logins.collect(second.secret).label).toBe('laptop');
  vi.advanceTimersByTime(1);
  expect(() => logins.confirm(second.code, 'credential')).toThrow('expired');
});
