// The limits of a container, of the wait for its engine, and of the commands that the server runs in it.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { PassThrough } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { loadConfig } from '../../server/config/load.ts';
import { SandtermError } from '../../server/protocol/errors.ts';
import { connectEngine, ping } from '../../server/sandbox/drivers/docker/engine.ts';
import { createDriver } from '../../server/sandbox/drivers/index.ts';
import { startInTime } from '../../server/sandbox/exec-launcher.ts';
import { awaitLaunch } from '../../server/sandbox/launch.ts';
import { collect } from '../../server/sandbox/run.ts';
import { Sandbox } from '../../server/sandbox/sandbox.ts';
import { filesOf } from '../files/support.ts';
import { withDocker } from '../support/needs.ts';
import { newServer } from '../support/server.ts';
import { PlainClient, V1Client } from '../support/terminal-clients.ts';
import { fakeTimers, MIB, MINUTE, plainServer, shared, started } from './support.ts';

withDocker('a container', () => {
  const server = shared(
    plainServer({ sandbox: { driver: 'docker', network: 'none', memory: '128m', cpus: 0.25, pids: 32 } }),
  );

  test('memory', async () => {
    const client = new PlainClient(server);
    const holding = (mib) => client.run(`dd if=/dev/zero of=/dev/null bs=${mib}M count=1 2>/dev/null; echo $?`);
    expect([await holding(112), await holding(129)]).toEqual(['0', expect.stringContaining('137')]);
  });

  test('an upload, and the free disk', async () => {
    // Files in /dev/shm count as memory, and a full one would not leave enough of 128 MiB.
    const roomier = await started(plainServer({ sandbox: { driver: 'docker', network: 'none', memory: '512m' } }));
    const { open, put, sh } = filesOf(roomier, 'docker');
    await put('first', 'x');
    const free = Number(sh('df --output=avail -B1 /dev/shm | tail -1'));
    const tooLarge = open('/dev/shm/file', free + 1024);
    expect((await tooLarge.answer).status).toBe(507);
    tooLarge.destroy();
    expect((await put('/dev/shm/file', Buffer.alloc(free - 4096))).status).toBe(201);
  });

  test('CPU, over its limit', async () => {
    const script = 'bash -c \'TIMEFORMAT=%P; time timeout 4 sh -c "while :; do :; done"\' 2>&1';
    expect(Number(await new PlainClient(server).run(script))).toBeLessThan(28);
  });

  test('CPU, under its limit', async () => {
    // The quota is 25 ms in each 100. This works for 18, and prints how often the kernel held it back meanwhile.
    const script = [
      'const held = () => fs.readFileSync(process.argv[1], "utf8").match(/nr_throttled (.+)/)[1];',
      'const rest = (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);',
      'const work = () => { for (const end = Date.now() + 18; Date.now() < end; ); rest(100); };',
      'for (let n = 0; n < 10; n++) work();',
      'const before = held();',
      'for (let n = 0; n < 20; n++) work();',
      'console.log(held() - before);',
    ];
    const stat = '$(ls /sys/fs/cgroup/cpu.stat /sys/fs/cgroup/cpu/cpu.stat 2>/dev/null)';
    expect(await new PlainClient(server).run(`node -e '${script.join(' ')}' ${stat}`)).toBe('0');
  });

  test('processes', async () => {
    const client = new PlainClient(server);
    const forking = (count) => client.run(`sh -c 'for n in $(seq ${count}); do sleep 4 & done; wait; echo all' 2>&1`);
    // The supervisor's threads count too.
    const count = 'echo $(cat /sys/fs/cgroup/pids.current /sys/fs/cgroup/pids/pids.current 2>/dev/null)';
    const free = 32 - Number(await client.run(count));
    expect(free).toBeGreaterThan(20);
    expect(await forking(free - 1)).toBe('all');
    expect(await forking(free + 2)).toMatch(/fork/i);
  });

  test("time for the engine's answer to a ping: 10 s", async () => {
    const path = connectEngine(undefined, process.env).address.replace('unix://', '');
    const pingDelayed = async (ms) => {
      const delaying = createServer((socket) => {
        socket.on('error', () => {});
        setTimeout(() => socket.pipe(connect(path).on('error', () => {})).pipe(socket), ms);
      });
      await once(delaying.listen(join(server.root, `${ms}.sock`)), 'listening');
      onTestFinished(() => void delaying.close());
      return ping(connectEngine(`unix://${delaying.address()}`, {}));
    };
    const outcomes = await Promise.allSettled([8500, 11_000].map(pingDelayed));
    expect(outcomes.map(({ status }) => status)).toEqual(['fulfilled', 'rejected']);
  });
});

withDocker('idleness', () => {
  test.each([
    ['idleTimeout', ['cat'], /8 seconds idle/],
    ['inputTimeout', ['sh', '-c', 'while date; do sleep 0.5; done'], /8 seconds without input/],
  ])('%s, which each input starts again', async (key, command, cause) => {
    const sandbox = { driver: 'docker', network: 'none', idleTimeout: '4s', [key]: '8s' };
    const client = new V1Client(await started(plainServer({ sandbox, profiles: { only: { command } } })));
    client.type('first');
    await client.sees('first');
    await sleep(6000);
    const typedAt = Date.now();
    client.type('second');
    expect((await client.frame('exit')).message).toMatch(cause);
    expect(Date.now() - typedAt).toSatisfy((ms) => ms >= 8000 && ms < 16_000);
  });
});

describe("a command of the server's", () => {
  function run(...argv) {
    const child = spawn(argv[0], argv.slice(1));
    const exited = once(child, 'exit').then(([code]) => code);
    const result = collect({
      input: child.stdin,
      output: child.stdout,
      errors: child.stderr,
      exited,
      close: () => child.kill(),
    });
    return { child, result };
  }

  test('output: 16 MiB', async () => {
    const printing = (bytes) => run('head', '-c', `${bytes}`, '/dev/zero').result;
    expect((await printing(16 * MIB)).stdout.length).toBe(16 * MIB);
    await expect(printing(16 * MIB + 1)).rejects.toMatchObject({ code: 'TOO_LARGE' });
  });

  test('time: 60 s', async () => {
    fakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
    const { child, result } = run('sleep', '100');
    vi.advanceTimersByTime(MINUTE - 1);
    expect(child.killed).toBe(false);
    vi.advanceTimersByTime(1);
    expect((await result).code).toBeNull();
  });
});

test('time for a program to start: 60 s, and 10 min to end one that is late', async () => {
  fakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  const reportingAfter = (ms) => {
    const output = new PassThrough();
    const launch = awaitLaunch(output, { argv: ['sh'] });
    vi.advanceTimersByTime(ms);
    output.write('[sandterm 7]');
    return launch.catch(({ code }) => code);
  };
  const startingAfter = async (ms) => {
    const starting = new Promise((started) => setTimeout(started, ms, { end: () => {}, pid: 7 }));
    const outcome = startInTime(starting).then(
      ({ pid }) => pid,
      ({ code }) => code,
    );
    await vi.advanceTimersByTimeAsync(ms);
    return outcome;
  };
  expect([await startingAfter(MINUTE - 1), await startingAfter(MINUTE + 1)]).toEqual([7, 'SANDBOX_UNAVAILABLE']);
  expect([await reportingAfter(10 * MINUTE - 1), await reportingAfter(10 * MINUTE)]).toEqual([
    7,
    'SANDBOX_UNAVAILABLE',
  ]);
});

test.each([
  [30 * MINUTE - 1, 'is'],
  [30 * MINUTE, 'is not'],
])('a sandbox that is still away after %i ms %s taken up', async (ms, verdict) => {
  fakeTimers({ toFake: ['Date'] });
  const running = { isCutOff: false };
  const adopt = vi.fn().mockResolvedValue(running);
  adopt.mockImplementationOnce(async () => {
    vi.setSystemTime(Date.now() + ms);
    throw sandbox.stopCause;
  });
  const stopCause = new SandtermError('SANDBOX_UNAVAILABLE', 'The engine does not answer.');
  const sandbox = { adopt, running, stopCause, context: { closing: new AbortController().signal } };
  expect(await Sandbox.prototype.whenReachable.call(sandbox)).toBe(verdict === 'is' ? running : undefined);
});

test('a request to a Kubernetes API server that never answers: 15 s', async () => {
  const silent = createServer((socket) => socket.resume()).listen(0, '127.0.0.1');
  await once(silent, 'listening');
  onTestFinished(() => void silent.close());
  const { root } = newServer();
  const kubeconfig = join(root, 'kubeconfig');
  writeFileSync(
    kubeconfig,
    `{ current-context: a, contexts: [{ name: a, context: { cluster: a, user: a } }], users: [{ name: a, user: {} }],
       clusters: [{ name: a, cluster: { server: "https://127.0.0.1:${silent.address().port}" } }] }`,
  );
  const config = loadConfig({
    dataDir: root,
    env: { HOME: root },
    settings: { sandbox: { kubernetes: { kubeconfig } } },
  });
  const driver = await createDriver('kubernetes', config, 'test');
  onTestFinished(() => driver.close());
  const began = Date.now();
  expect((await driver.diagnose('owner')).code).toBe('SANDBOX_UNAVAILABLE');
  expect(Date.now() - began).toSatisfy((ms) => ms >= 14_900 && ms < 18_000);
});
