// A program whose exec begins only after its user was told that it failed.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { TmuxSession } from '../../server/terminal/tmux.ts';
import { withDocker } from '../support/needs.ts';
import { ownSandboxes } from './own-sandboxes.ts';

const SIZE = { cols: 80, rows: 24 };

test('a start that takes over a minute fails with that cause, and the program is ended when it comes', async () => {
  const { sandboxes, dataDir } = await ownSandboxes({ driver: 'local' });
  const running = await sandboxes.of('owner').ensureRunning();
  // The exec's first command is `sh`, and this one waits for a file.
  const slowShell = `#!/bin/sh\necho $$ >${dataDir}/pid\nuntil [ -e ${dataDir}/go ] || [ ! -d ${dataDir} ]; do sleep 0.05; done\nexec /bin/sh "$@"\n`;
  writeFileSync(join(dataDir, 'sh'), slowShell, { mode: 0o755 });

  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  const env = { PATH: `${dataDir}:${process.env.PATH}` };
  const failure = running.spawn({ argv: ['sleep', '300'], env, isExec: true }).catch((error) => error);
  await vi.advanceTimersByTimeAsync(60_000);
  vi.useRealTimers();
  expect(await failure).toMatchObject({ code: 'SANDBOX_UNAVAILABLE', message: expect.stringMatching(/over a minute/) });

  const pid = () => Number(readFileSync(join(dataDir, 'pid'), 'utf8'));
  await expect.poll(pid).toBeGreaterThan(0);
  expect(existsSync(`/proc/${pid()}`)).toBe(true);
  writeFileSync(join(dataDir, 'go'), '');
  await expect.poll(() => existsSync(`/proc/${pid()}`)).toBe(false);
});

withDocker('a late start under tmux', () => {
  test("shares one program with the next start, which sees that program's exit", async () => {
    const { sandboxes } = await ownSandboxes({ driver: 'docker', supervisor: false, docker: { exec: 'api' } });
    const running = await sandboxes.of('owner').ensureRunning();
    const count = async (...pattern) => Number((await running.run({ argv: ['pgrep', '-c', ...pattern] })).stdout);
    const start = async (terminalId, script) => {
      const client = await new TmuxSession(running, terminalId).create({ argv: ['sh', '-c', script] }, SIZE);
      client.output.resume();
      return client;
    };
    const wanted = await start('after', 'head -n 1; exit 3');
    await (await start('after', 'head -n 1; exit 4')).end();
    expect(await count('-x', 'head')).toBe(1);
    wanted.input.write('\r');
    expect((await wanted.ended).code).toBe(3);

    await (await start('before', 'until [ -e go ]; do sleep 0.05; done; exit 5')).end();
    await new TmuxSession(running, 'after').end();
    await running.run({ argv: ['touch', 'go'] });
    await expect.poll(() => count('-f', 'wait-for [e]nd$')).toBe(1);
    expect((await (await start('before', 'cat')).ended).code).toBe(5);
  });
});
