// Sleeping terminals, when memory or the disk runs short.

import { setTimeout } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { missingRoot, mountSmallDisk } from '../faults/disk.ts';
import { metric } from '../remote/support.ts';
import { numbers } from '../supervisor/support.ts';
import { needing } from '../support/needs.ts';
import { V1Client } from '../support/terminal-clients.ts';
import { filled, sleepyServer } from '../terminal/sleepy-server.ts';

test.each([{ screenBytesPerUser: '10m' }, { memory: '16m' }])(
  'with %j, idle ones sleep early and none ends',
  async (limits) => {
    const { server, isAsleep } = sleepyServer(limits);
    await server.start();
    const first = await filled(server, { cols: 250 }, 2100);
    await new V1Client(server, { terminal: first.terminal, cols: 250 }).sees(numbers(200, 2100));
    // About 6 MB each, and both must not be in use at once. No time is skipped, so only the limit can make one sleep.
    await setTimeout(1500);
    const second = await filled(server, { cols: 250 }, 2100);
    await expect.poll(() => isAsleep(first.terminal), { timeout: 25_000 }).toBe(true);
    await new V1Client(server, { terminal: first.terminal, cols: 250 }).sees(numbers(200, 2100));
    expect(await second.client.run('echo on')).toBe('on');
  },
);

needing(missingRoot)('a full disk', () => {
  test('a terminal wakes, sleeps again and is saved once there is room', async () => {
    const { server, putToSleep } = sleepyServer();
    const disk = mountSmallDisk(server.dataDir, '8m');
    onTestFinished(disk.unmount);
    const { client, terminal } = await filled(await server.start());
    await putToSleep(terminal);
    server.child.kill('SIGSTOP');
    disk.fill();
    server.child.kill('SIGCONT');
    // The bell wakes it.
    await client.run("printf '\\a' >&2; echo during");
    await putToSleep(terminal);
    const used = () => metric(server, 'memory_budget_used_bytes');
    const usedWhileFull = await used();
    const second = new V1Client(server, { terminal });
    await expect.poll(() => second.text).toBe(client.text);
    disk.free();
    // The checkpoint counted in the budget until the disk took it.
    await expect.poll(used).toBeLessThan(usedWhileFull - numbers(1, 300).length);
    await server.stop();
    await server.start();
    await new V1Client(server, { terminal }).sees(new RegExp(`${numbers(1, 300)}.*>during<`, 's'));
  });
});
