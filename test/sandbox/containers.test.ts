// What is particular to the docker driver: confinement, storage, and containers that change under the server.
import { chownSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { docker, withDocker } from '../support/needs.ts';
import { newServer, sharedServer, startServer } from '../support/server.ts';
import { PlainClient, V1Client } from '../support/terminal-clients.ts';

const inspect = (name) => JSON.parse(docker('inspect', name))[0];
const profiles = { shell: { command: ['bash', '--norc'] } };

withDocker('containers', () => {
  describe('of one server', () => {
    const server = sharedServer({ sandbox: { driver: 'docker', memory: '128M', cpus: 1, pids: 64 }, profiles });
    const containers = () =>
      docker('ps', '-aq', '--filter', `label=sandterm.instance=${server.instanceId}`).split('\n');
    const asUser = async (name) => ({ port: server.port, key: await server.addUser(name) });

    test('ten connections at once make one', async () => {
      const clients = Array.from({ length: 10 }, () => new PlainClient(server));
      await Promise.all(clients.map((client) => client.run('echo up')));
      expect(containers()).toHaveLength(1);
    });

    test('a sandbox is not root, has no capability, cannot gain any, and is limited', async () => {
      const client = new PlainClient(server);
      const status = await client.run('id -u; grep -E "CapBnd|NoNewPrivs" /proc/self/status; cat /proc/1/comm');
      expect(status).toMatch(/^1000\nCapBnd:\s0+\nNoNewPrivs:\s1\n.*init$/);
      const limits = { Memory: 2 ** 27, MemorySwap: expect.any(Number), CpuQuota: 1e5, PidsLimit: 64 };
      expect(inspect(server.containerOf()).HostConfig).toMatchObject(limits);
    });

    test('names that look alike get sandboxes that share no file and no traffic', async () => {
      const [first, second] = [
        new PlainClient(await asUser('Ann@example.com')),
        new PlainClient(await asUser('ann@example.com')),
      ];
      const address = await first.run('echo secret >note; hostname -i');
      first.type(`node -e "net.createServer((c) => c.end()).listen(8000, () => console.log('listening' + 1))" &\r`);
      await first.sees('listening1');
      const knock = `{ : </dev/tcp/${address}/8000; } 2>/dev/null && echo open`;
      expect(await first.run(knock)).toBe('open');
      // Its packets are dropped, so only time can end this one.
      expect(await second.run(`timeout 1 bash -c '${knock}'; ls`)).toBe('');
    });

    test.each([
      ['kill', /stopped from outside/],
      ['rm -f', /(stopped|removed) from outside/],
    ])('after `docker %s`, its user is told, others see nothing, and the files come back', async (command, cause) => {
      const bystander = new PlainClient(await asUser(command));
      const [plain, client] = [new PlainClient(server), new V1Client(server)];
      await Promise.all([plain.run('echo kept | tee file >~/file'), client.run(':'), bystander.run(':')]);
      docker(...command.split(' '), server.containerOf());
      expect((await plain.closed).reason).toMatch(cause);
      expect((await client.frame('exit')).message).toMatch(cause);
      expect(await bystander.run('echo fine')).toBe('fine');
      expect(await new PlainClient(server).run('cat file ~/file')).toBe('kept\nkept');
    });

    test("a shell's job that runs out of memory is said to have, as is a terminal's own program, but not a later stop", async () => {
      const client = new V1Client(server);
      client.type('tail /dev/zero\r');
      expect((await client.frame('error')).code).toBe('OUT_OF_MEMORY');
      client.type('exec tail /dev/zero\r');
      expect((await client.frame('exit')).reason).toBe('OUT_OF_MEMORY');

      const later = new V1Client(server);
      await later.run(':');
      docker('kill', server.containerOf());
      expect((await later.frame('exit')).message).toMatch(/stopped from outside/);
    });

    test('a sandbox with no process to spare says so, and ending the culprit frees it', async () => {
      const hog = new V1Client(server);
      const fill = `setInterval(() => child_process.spawn('sleep', ['999']).on('error', () => console.log('full' + 1)), 5)`;
      hog.type(`exec node -e "process.on('SIGHUP', () => {}); ${fill}"\r`);
      await hog.sees('full1');
      expect((await new V1Client(server).frame('error')).message).toMatch(/limit on processes/);
      await server.api(`DELETE /api/terminals/${await hog.id()}`);
      expect(await new PlainClient(server).run('grep -lsx sleep /proc/[0-9]*/comm | wc -l')).toBe('0');
    });

    test('a changed limit waits for the next start, the loss of the internet does not, and the files are kept', async () => {
      await new PlainClient(server).run('echo kept >file');
      async function restartWith(settings) {
        await server.stop();
        server.configure({ sandbox: { driver: 'docker', ...settings }, profiles });
        await server.start();
      }
      await restartWith({ memory: '256m' });
      await expect.poll(async () => (await server.api('GET /api/sandbox')).body.state).toBe('running');
      expect(inspect(server.containerOf()).HostConfig.Memory).toBe(2 ** 27);
      await restartWith({ memory: '256m', network: 'none' });
      expect(await new PlainClient(server).run('cat file; ls /sys/class/net | grep -c eth')).toBe('kept\n0');
      expect(inspect(server.containerOf()).HostConfig.Memory).toBe(2 ** 28);
    });

    test('a changed image does too', async () => {
      const image = `sandterm-test-${server.instanceId}`;
      await server.api('POST /api/sandbox/stop');
      docker('commit', '--change', 'ENV EDITION=second', server.containerOf(), image);
      await server.stop();
      await server.start(['--port', '0', '--image', image]);
      expect(await new PlainClient(server).run('echo $EDITION; cat file')).toBe('second\nkept');
      docker('rm', '-f', server.containerOf());
      docker('rmi', image);
    });
  });

  test('workspaceRoot keeps files on the host, and --workspace gives the owner a folder of their own', async ({
    skip,
  }) => {
    skip(process.getuid() !== 0, "only root can clear away the sandbox user's files");
    const server = newServer({ sandbox: { driver: 'docker', workspaceRoot: 'boxes' }, profiles });
    const project = join(server.root, 'my project');
    mkdirSync(project);
    writeFileSync(join(project, 'given'), 'from the host');
    chownSync(project, 1234, 1234);
    await server.start(['--port', '0', '--workspace', project]);
    expect(await new PlainClient(server).run('cat given; echo back >made')).toBe('from the host');
    expect(readFileSync(join(project, 'made'), 'utf8')).toBe('back\n');

    const key = await server.addUser('ann');
    expect(await new PlainClient({ port: server.port, key }).run('ls; echo hers >note')).toBe('');
    const id = (await server.cli('user', 'list')).stdout.trim().split('\t')[2];
    expect(readFileSync(join(server.root, 'boxes', server.containerOf(id), 'workspace/note'), 'utf8')).toBe('hers\n');
  });

  test('the runtime is passed to the engine, whose refusal reaches the user', async () => {
    const server = await startServer({ sandbox: { driver: 'docker', runtime: 'not-installed' } });
    expect((await new V1Client(server).frame('error')).message).toMatch(/runtime.*not-installed/i);
  });
});

test('with the engine down, the server starts, is not ready, and tells each client the cause', async () => {
  const server = newServer({ sandbox: { driver: 'docker' } });
  server.env.DOCKER_HOST = `unix://${server.root}/absent.sock`;
  await server.start();
  expect((await new PlainClient(server).closed).reason).toMatch(/Docker engine is not answering/);
  expect((await new V1Client(server).frame('error')).code).toBe('SANDBOX_UNAVAILABLE');
  expect([(await server.api('GET /healthz')).status, (await server.api('GET /readyz')).status]).toEqual([200, 503]);
});
