// More sandboxes are wanted at once than may start at once.
import { expect, onTestFinished, test } from 'vitest';
import { STARTS } from '../../server/sandbox/start-turn.ts';
import { withDocker } from '../support/needs.ts';
import { ownSandboxes, STOP } from './own-sandboxes.ts';

// Places are given up by the test alone, however slow the machine is.
Object.assign(STARTS, { atOnce: 2, longestStayMs: 600_000 });

withDocker('sandboxes that start together', () => {
  test('take turns, and one that is stopped or shut down in the line never starts', async () => {
    const held = new Map();
    const prepare = ({ id }) => new Promise((finish) => held.set(id, finish));
    const { sandboxes } = await ownSandboxes({ driver: 'docker' }, { prepare });
    const finishAll = () => [...held.values()].map((finish) => finish());
    onTestFinished(() => void finishAll());
    const containers = async () => (await sandboxes.driver.list()).map(({ id }) => id).sort();
    const answers = {};
    const ask = (id) => {
      answers[id] = sandboxes
        .of(id)
        .ensureRunning()
        .catch((error) => error.message);
    };
    ['a', 'b'].map(ask);
    await expect.poll(() => held.size).toBe(2);
    for (const id of ['purged', 'next', 'last']) {
      ask(id);
      await expect.poll(() => sandboxes.of(id).progress).toBe('Waiting for other sandboxes to start…');
    }
    await sandboxes.purge('purged');
    expect(await answers.purged).toBe('An admin deleted this sandbox.');
    expect(await containers()).toEqual(['a', 'b']);

    held.get('a')();
    await expect.poll(() => held.has('next')).toBe(true);
    expect(await containers()).toEqual(['a', 'b', 'next']);
    expect(sandboxes.of('next').progress).toBe('Starting your sandbox…');

    await sandboxes.leave(STOP);
    finishAll();
    await expect.poll(() => sandboxes.of('last').state).toBe('stopped');
    expect(await containers()).toEqual(['a', 'b', 'next']);
  });
});
