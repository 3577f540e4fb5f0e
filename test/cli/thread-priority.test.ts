// Which of the server's threads gets a core first.
import { readdirSync } from 'node:fs';
import { getPriority } from 'node:os';
import { expect, test } from 'vitest';
import { startServer } from '../support/server.ts';
import { V1Client } from '../support/terminal-clients.ts';

test.runIf(process.platform === 'linux')(
  'every other thread gives way to the main one, whose priority the programs keep',
  async () => {
    const server = await startServer({ profiles: { shell: { command: ['sh'] } } });
    const { pid } = server.child;
    expect(await new V1Client(server).run('nice')).toBe(`${getPriority()}`);
    const others = () => readdirSync(`/proc/${pid}/task`).filter((thread) => Number(thread) !== pid);
    await expect
      .poll(() => new Set(others().map((thread) => getPriority(Number(thread)))))
      .toEqual(new Set([Math.min(getPriority() + 5, 19)]));
    expect(getPriority(pid)).toBe(getPriority());
  },
);
