import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { connectEngine } from '../../server/sandbox/drivers/docker/engine.ts';
import { spawnThroughApi } from '../../server/sandbox/drivers/docker/exec.ts';
import { SANDBOX_IMAGE, withDocker } from '../support/needs.ts';

withDocker('a container that goes between making an exec and starting it', () => {
  test('leaves no socket open', async () => {
    const descriptors = () => readdirSync('/proc/self/fd').length;
    const { api } = connectEngine(undefined, process.env);
    const container = await api.createContainer({
      Image: SANDBOX_IMAGE,
      Cmd: ['sleep', '99'],
      HostConfig: { NetworkMode: 'none' },
    });
    await container.start();
    const before = descriptors();
    const execs = await Promise.all(
      Array.from({ length: 10 }, () => container.exec({ Cmd: ['true'], AttachStdout: true })),
    );
    await container.remove({ force: true });
    for (const exec of execs) {
      await expect(spawnThroughApi({ exec: async () => exec }, { argv: ['true'] })).rejects.toMatchObject({
        statusCode: 404,
      });
    }
    await expect.poll(descriptors).toBeLessThanOrEqual(before);
  });
});
