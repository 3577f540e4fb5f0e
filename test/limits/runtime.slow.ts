// The supervisor's runtime on Docker, for an image that has only a shell.
import { execFileSync } from 'node:child_process';
import { expect, onTestFinished, test } from 'vitest';
import { withBusybox } from '../support/busybox.ts';
import { docker, SANDBOX_IMAGE } from '../support/needs.ts';
import { freePort, startServer } from '../support/server.ts';
import { V1Client } from '../support/terminal-clients.ts';

withBusybox('a first start on busybox', (image) => {
  const configWith = (supervisorImage?: string) => ({
    sandbox: { driver: 'docker', image, supervisorImage },
    profiles: { sh: { command: ['sh'] } },
  });

  test.for([
    ['does not exist', async () => `127.0.0.1:${await freePort()}/no-such-image`, /no-such-image/],
    ['has no Node.js', async () => image, /"node".*not found/],
  ])("works by exec if the supervisor's image %s, and says why", async ([, name, why]) => {
    const server = await startServer(configWith(await name()));
    expect(await new V1Client(server).run('echo works')).toBe('works');
    expect((await server.api('GET /api/sandbox')).body.withoutSupervisor).toMatch(why);
    expect(server.log).toContain('no supervisor');
  });

  test('has a supervisor, whose old volume goes once no container has it', async () => {
    // An image of its own gives a volume that no other server on this engine shares.
    const old = `sandterm-test-node-${process.pid}`;
    execFileSync('docker', ['build', '-qt', old, '-'], {
      input: `FROM ${SANDBOX_IMAGE}\nLABEL of=${old}`,
      stdio: 'pipe',
    });
    onTestFinished(() => void docker('rmi', old));
    const server = await startServer(configWith(old));
    const ada = { port: server.port, key: await server.addUser('ada') };
    const terminal = new V1Client(server);
    const answer = await terminal.run('cat /proc/$PPID/comm; echo $$');
    expect(answer).toMatch(/^sandterm-keeper\n/);
    const volume = docker('inspect', '-f', '{{index .Config.Labels "sandterm.runtime"}}', server.containerOf());
    const left = () => docker('volume', 'ls', '-q', '--filter', `name=${volume}`);

    await server.stop();
    server.configure(configWith());
    await server.start();
    await new V1Client(ada).run('true');
    const again = new V1Client(server, { terminal: await terminal.id() });
    expect(await again.run('cat /proc/$PPID/comm; echo $$')).toBe(answer);
    expect(left()).toBe(volume);

    await server.api('POST /api/sandbox/stop');
    await new V1Client(server).run('true');
    await expect.poll(left, { interval: 200 }).toBe('');
  });
});
