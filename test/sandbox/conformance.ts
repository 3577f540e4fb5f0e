// What every driver must do, tried through the Sandbox that the rest of the server uses.
import { createHash, randomBytes } from 'node:crypto';
import { rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { buffer, text } from 'node:stream/consumers';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { loadConfig } from '../../server/config/load.ts';
import { createLogger } from '../../server/log.ts';
import { SandtermError } from '../../server/protocol/errors.ts';
import { createDriver } from '../../server/sandbox/drivers/index.ts';
import { runToEnd } from '../../server/sandbox/run.ts';
import { Sandboxes } from '../../server/sandbox/sandboxes.ts';

const SIZE = { cols: 132, rows: 40 };
const STOP = new SandtermError('SANDBOX_STOPPED', 'Stopped by the test.');
const sha256 = (bytes) => createHash('sha256').update(bytes).digest('hex');

/** A driver joins by calling this inside a `describe`, with the `sandbox` section of its config. */
export function conformance(settings: () => Record<string, unknown>) {
  const instanceId = randomBytes(4).toString('hex');
  const dataDir = join(tmpdir(), `sandterm-${instanceId}`);
  let sandboxes: Sandboxes;
  let sandbox;

  async function newServerRun() {
    const env = { ...process.env, SERVER_SECRET: 'canary' };
    const config = loadConfig({ env, dataDir, settings: { sandbox: { ...settings(), env: { GIVEN: 'a "b"\n$c' } } } });
    const driver = await createDriver(config.sandbox.driver, config, instanceId);
    return new Sandboxes(driver, config, { instanceId, log: createLogger('silent') });
  }

  async function terminal(script: string, size = SIZE) {
    const process = await sandbox.openPty({ argv: ['sh', '-c', script] }, size);
    let seen = '';
    process.output
      .setEncoding('utf8')
      .resume()
      .on('data', (chunk) => {
        seen += chunk;
      });
    return Object.assign(process, { seen: () => seen, sees: (pattern) => expect.poll(() => seen).toMatch(pattern) });
  }

  const sh = async (script: string) => (await sandbox.run({ argv: ['sh', '-c', script] })).stdout.trim();
  /** A number that marks one test's `sleep` processes, and a count of those that are alive. */
  function sleepers() {
    const seconds = 100_000 + Math.floor(Math.random() * 800_000);
    const script = `for f in /proc/[0-9]*/cmdline; do tr '\\0' ' ' <$f; echo; done 2>/dev/null | grep -c '^sleep ${seconds}'`;
    return { sleep: `sleep ${seconds}`, count: async () => Number(await sh(script)) };
  }

  beforeAll(async () => {
    sandboxes = await newServerRun();
    sandbox = sandboxes.of('owner');
    await Promise.all(Array.from({ length: 10 }, () => sandbox.ensureRunning()));
  });
  afterAll(async () => {
    await sandboxes.purge('owner');
    rmSync(dataDir, { recursive: true, force: true });
  });

  test('has a supervisor, unless that is turned off', () => {
    expect(!sandbox.running.withoutSupervisor).toBe(settings().supervisor ?? true);
  });

  test('starts once, however often it is asked', async () => {
    await sandboxes.driver.start({ id: 'owner', settings: sandboxes.of('owner').settings }, () => {});
    expect(await sandboxes.driver.list()).toEqual([{ id: 'owner', running: true }]);
    expect(await sandboxes.driver.diagnose('owner')).toBeUndefined();
  });

  test('a program has its size from its first instant', async () => {
    const runs = await Promise.all(Array.from({ length: 5 }, () => terminal('stty size')));
    await Promise.all(runs.map(({ ended }) => ended));
    expect(runs.map(({ seen }) => seen())).toEqual(Array(5).fill('40 132\r\n'));
  });

  test('a resize in the first instant is not lost, and one after the exit is harmless', async () => {
    const process = await terminal('until [ "$(stty size)" = "50 100" ]; do sleep 0.05; done');
    process.channel.resize({ cols: 90, rows: 30 });
    process.channel.resize({ cols: 100, rows: 50 });
    expect(await process.ended).toEqual({ code: 0 });
    process.channel.resize(SIZE);
  });

  test('gives the exit code, and 128 + the signal', async () => {
    expect(await (await terminal('exit 7')).ended).toEqual({ code: 7 });
    expect(await (await terminal('kill -TERM $$')).ended).toEqual({ code: 143 });
  });

  test('Ctrl-P arrives by itself, and Ctrl-P Ctrl-Q does not detach', async () => {
    const process = await terminal(
      'stty raw -echo; echo ready; for i in 1 2; do dd bs=1 count=1 2>/dev/null | od -An -tx1; done',
    );
    await process.sees('ready');
    process.input.write('\x10');
    await process.sees('10');
    process.input.write('\x11');
    await process.sees('11');
  });

  test('Backspace erases a whole character', async () => {
    const process = await terminal('read -r line; printf %s "$line" | od -An -tx1');
    process.input.write('aé\x7f\r');
    await process.sees(/ 61\s*$/);
  });

  test('a 1 MB paste arrives whole, and waits while the program does not read', async () => {
    const paste = randomBytes(500_000).toString('hex');
    const process = await terminal('stty raw -echo; echo ready; sleep 0.3; head -c 1000000 | sha256sum');
    await process.sees('ready');
    expect(process.input.write(paste)).toBe(false);
    await process.sees(sha256(paste));
  });

  test('the last output survives a reader that comes after the exit', async () => {
    const process = await sandbox.openPty({ argv: ['sh', '-c', 'seq 1 4000; : >finished'] }, SIZE);
    await sh('until [ -e finished ]; do sleep 0.05; done; rm finished; sleep 0.4');
    expect((await text(process.output)).split('\r\n')).toHaveLength(4001);
    expect(await process.ended).toEqual({ code: 0 });
  });

  test('unread output of programs that have exited holds up no other, and is all there later', async ({ skip }) => {
    skip(!sandboxes.driver.isolated || !sandbox.running.withoutSupervisor, 'only an exec takes in this much');
    // Around what an engine buffers.
    const sizes = [1_250_000, 1_300_000, 1_350_000];
    const open = (size) => sandbox.openPty({ argv: ['head', '-c', `${size}`, '/dev/zero'] }, SIZE);
    const processes = await Promise.all(sizes.map(open));
    expect(await sh('sleep 3; echo free')).toBe('free');
    const outputs = await Promise.all(processes.map(({ output }) => buffer(output)));
    expect(outputs.map(({ length }) => length)).toEqual(sizes);
  });

  test.each(['openPty', 'spawn'])('%s holds back a program whose output is not read', async (method) => {
    const program = { argv: ['sh', '-c', 'head -c 200000000 /dev/zero; : >finished'] };
    const process = await (method === 'spawn' ? sandbox.spawn(program) : sandbox.openPty(program, SIZE));
    expect(await sh('sleep 1; ls finished')).toBe('');
    expect(process.output.readableLength).toBeLessThan(2 ** 21);
    await process.end();
    await process.ended;
  });

  test('spawn carries any bytes both ways, passes on the end of input, and keeps errors apart', async () => {
    const bytes = randomBytes(5_000_000);
    const process = await sandbox.spawn({ argv: ['sh', '-c', 'echo oops >&2; cat; exit 3'] });
    process.input.end(bytes);
    expect(sha256(await buffer(process.output))).toBe(sha256(bytes));
    expect(await process.ended).toEqual({ code: 3 });
    expect(process.errorText()).toBe('oops\n');
  });

  test("arguments and variables stay text, and the server's own variables stay out", async () => {
    const argv = ['sh', '-c', 'printf "%s|" "$GIVEN" "$OWN" "$SERVER_SECRET" "$@"', 'sh', '$(id)', '-x', ''];
    const expected = 'a "b"\n$c|é||$(id)|-x||';
    expect((await sandbox.run({ argv, env: { OWN: 'é' } })).stdout).toBe(expected);
    const process = await sandbox.openPty({ argv, env: { OWN: 'é' } }, SIZE);
    expect(await text(process.output)).toBe(expected.replace('\n', '\r\n'));
  });

  test('names a missing command and a missing folder', async () => {
    await expect(sandbox.openPty({ argv: ['no-such-cli'] }, SIZE)).rejects.toThrow(/not found.*no-such-cli/);
    await expect(sandbox.spawn({ argv: ['sh'], cwd: '/no/such' })).rejects.toMatchObject({ code: 'INVALID_CWD' });
  });

  test('ending a terminal ends jobs, daemons and those that ignore the hang-up, but not a neighbour', async () => {
    const [doomed, spared] = [sleepers(), sleepers()];
    const neighbour = await terminal(spared.sleep);
    const { sleep } = doomed;
    const process = await terminal(`set -m; ${sleep} & setsid ${sleep} & env -i ${sleep} & trap '' HUP; ${sleep}`);
    await expect.poll(doomed.count).toBe(4);
    await process.end();
    expect([await doomed.count(), await spared.count()]).toEqual([0, 1]);
    await neighbour.end();
  });

  test('what a program leaves running is ended after it', async () => {
    const { sleep, count } = sleepers();
    const process = await terminal(`trap '' HUP; ${sleep} >/dev/null 2>&1 & read -r line`);
    await expect.poll(count).toBe(1);
    process.input.write('\r');
    await expect.poll(count).toBe(0);
  });

  test('a short command that runs out of time is ended, with all that it started', async () => {
    const { sleep, count } = sleepers();
    const process = await sandbox.spawn({ argv: ['sh', '-c', `${sleep} & ${sleep}; :`], hasNoInput: true });
    await expect.poll(count).toBe(2);
    vi.useFakeTimers({ toFake: ['setTimeout'] });
    const result = runToEnd(process);
    vi.advanceTimersToNextTimer().useRealTimers();
    expect((await result).code).not.toBe(0);
    await expect.poll(count).toBe(0);
  });

  test("the next run of the server ends a crashed one's orphans", async () => {
    const { sleep, count } = sleepers();
    await terminal(`trap '' HUP; ${sleep}`);
    await expect.poll(count).toBe(1);
    // As a crash would, it drops its link and ends nothing.
    sandboxes.close();
    sandboxes = await newServerRun();
    sandbox = sandboxes.of('owner');
    await expect.poll(count).toBe(0);
  });

  test('leaves no zombies', async ({ skip }) => {
    skip(!sandboxes.driver.isolated, 'the host has its own init');
    await sh('for i in $(seq 100); do (sleep 0.1 &); done');
    await expect.poll(() => sh("cat /proc/[0-9]*/stat | grep -c '(sleep) Z'")).toBe('0');
  });

  test('measures processor time and memory', async () => {
    const process = await terminal('while :; do :; done');
    const before = await sandboxes.driver.usage('owner');
    await expect
      .poll(async () => (await sandboxes.driver.usage('owner')).cpuSeconds)
      .toBeGreaterThan(before.cpuSeconds + 0.1);
    expect(before.memoryBytes).toBeGreaterThan(0);
    await process.end();
  });

  test('a stop tells open terminals why, and keeps the files', async () => {
    await sh('echo kept >file');
    const process = await terminal('cat');
    await sandbox.stop(STOP);
    expect((await process.ended).cause).toBe(STOP);
    expect((await sandboxes.driver.list()).filter(({ running }) => running)).toEqual([]);
    expect(await sh('cat file')).toBe('kept');
  });

  test('removing deletes the files of an isolated sandbox, and never those of the host', async () => {
    await sh('echo kept >file');
    await sandboxes.purge('owner');
    expect(await sandboxes.driver.list()).toEqual([]);
    expect(await sh('cat file')).toBe(sandboxes.driver.isolated ? '' : 'kept');
  });
}
