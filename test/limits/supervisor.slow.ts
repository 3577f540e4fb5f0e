// What a supervisor keeps with no server, and how long a server waits for one that does not answer.
import { existsSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { numbers, replaceSupervisor, SHELL } from '../supervisor/support.ts';
import { withDocker } from '../support/needs.ts';
import { V1Client } from '../support/terminal-clients.ts';
import { MIB, MINUTE, plainServer, started } from './support.ts';

test('with no server, a terminal is held back at 8 MiB, and after a minute drops its oldest output', async () => {
  const server = await started(plainServer({ profiles: { kept: { ...SHELL, persist: true } } }));
  const inHome = (name) => join(server.home, name);
  const first = new V1Client(server);
  const print = (mib, file) => `head -c ${mib * MIB} /dev/zero | tr '\\0' x; : >${file}`;
  const wait = 'echo ready$((0+1)); until [ -e go ]; do sleep 0.1; done';
  first.type(`${wait}; ${print(7.9375, 'under')}; ${print(1, 'over')}; echo; seq 500\r`);
  await first.sees('ready1');
  await server.stop('SIGKILL');
  writeFileSync(inHome('go'), '');
  await expect.poll(() => existsSync(inHome('under'))).toBe(true);
  await sleep(MINUTE - 10_000);
  await expect.poll(() => existsSync(inHome('over'))).toBe(true);
  expect(statSync(inHome('over')).mtimeMs - statSync(inHome('under')).mtimeMs).toBeGreaterThan(MINUTE - 1000);

  await server.start();
  const again = new V1Client(server, { terminal: await first.id() });
  await again.sees(/earlier output was dropped/);
  await again.sees(numbers(1, 500));
  expect(await again.run('echo alive')).toBe('alive');
}, 240_000);

withDocker('a supervisor that floods its link and answers nothing', () => {
  test('delays no neighbour, and its own user is told and gets a terminal by exec', async () => {
    const server = await started(plainServer({ sandbox: { driver: 'docker' }, profiles: { shell: SHELL } }));
    const bystander = new V1Client({ port: server.port, key: await server.addUser('ann') });
    const victim = new V1Client(server);
    await Promise.all([bystander.run(':'), victim.run(':')]);
    replaceSupervisor(server, 'to.write(hello); flood(Buffer.concat(Array(5000).fill(frame(3, 0, Buffer.alloc(4)))))');
    expect((await victim.frame('error')).message).toMatch(/does not answer/);
    const next = new V1Client(server);
    expect((await next.frame('status')).message).toMatch(/answer/);
    expect(await bystander.run('echo fine')).toBe('fine');
    expect(await next.run('echo $PPID')).toBe('0');
    await server.api('POST /api/sandbox/stop');
    expect(await new V1Client(server).run('cat /proc/$PPID/comm')).toBe('sandterm-keeper');
  });
});
