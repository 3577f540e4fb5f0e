// A supervisor in a container, on each link, under what users and machines do to it.
import { execFileSync } from 'node:child_process';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { docker, SANDBOX_IMAGE, withDocker } from '../support/needs.ts';
import { TestServer } from '../support/server.ts';
import { V1Client } from '../support/terminal-clients.ts';
import { commandsIn, EngineRelay, inSandbox, numbers, replaceSupervisor, SHELL } from './support.ts';

const image = `sandterm-test-node-options-${process.pid}`;
const profiles = {
  shell: { ...SHELL, env: { PS1: '$', NODE_OPTIONS: '' } },
  bare: SHELL,
  kept: { ...SHELL, persist: true },
  once: { command: ['sh', '-c', 'echo ran >>runs; exec sh'] },
};

function setUp(link: 'socket' | 'pipe') {
  const [server, relay] = [new TestServer(), new EngineRelay()];
  const it = { server, relay, sandbox: { driver: 'docker', image, network: 'none', memory: '192m', pids: 64 } };
  beforeAll(async () => {
    if (link === 'pipe') server.env.DOCKER_HOST = await relay.listen();
    server.configure({ sandbox: it.sandbox, profiles });
    await server.start();
  });
  afterAll(() => server.dispose());
  return it;
}

async function openShell(server, query = {}) {
  const client = new V1Client(server, query);
  const [pid, supervisor] = (await client.run('echo $$ $PPID')).split(' ');
  return Object.assign(client, { pid, supervisor });
}

const complaints = (client: V1Client) => client.frames.filter(({ type }) => type === 'error' || type === 'exit');
const sandboxOf = async (server: TestServer) => (await server.api('GET /api/sandbox')).body;

withDocker('a supervisor', () => {
  beforeAll(() => {
    const input = `FROM ${SANDBOX_IMAGE}\nENV NODE_OPTIONS=--require=/missing.js`;
    execFileSync('docker', ['build', '-q', '-t', image, '-'], { input, stdio: 'pipe' });
    return () => docker('rmi', '-f', image);
  });

  describe.each(['socket', 'pipe'] as const)('on the %s', (link) => {
    const { server, relay, sandbox } = setUp(link);
    let neighbour: { port: number; key: string };
    beforeAll(async () => {
      neighbour = { port: server.port, key: await server.addUser('ann') };
    });

    test("stands through the image's NODE_OPTIONS, pkill node, and emptied folders", async () => {
      const shell = await openShell(server, { profile: 'bare' });
      expect(await shell.run('cat /proc/$PPID/comm; echo $NODE_OPTIONS')).toBe(
        'sandterm-keeper\n--require=/missing.js',
      );
      await expect.poll(() => /\bcat\b/.test(commandsIn(server))).toBe(link === 'pipe');
      // killall matches as `pkill -x` does.
      await shell.run('pkill node; pkill -f node; pkill -x node; find /tmp /dev/shm -mindepth 1 -delete');
      await server.stop('SIGKILL');
      await server.start();
      const again = await openShell(server, { terminal: await shell.id() });
      expect([again.pid, again.supervisor]).toEqual([shell.pid, shell.supervisor]);
    });

    test('that is frozen is thawed, and what was typed meanwhile runs', async () => {
      const shell = await openShell(server);
      inSandbox(server, `kill -STOP ${shell.supervisor}`);
      const [typed, next] = await Promise.all([shell.run('echo $$'), openShell(server)]);
      expect([typed, next.supervisor]).toEqual([shell.pid, shell.supervisor]);
      expect(complaints(shell)).toMatchObject([{ message: expect.stringContaining('does not answer') }]);
      await expect.poll(() => sandboxOf(server)).not.toHaveProperty('trouble');
    });

    test('that is killed, or replaced by one that sends junk or floods, harms only its own user', async () => {
      const bystander = await openShell(neighbour);
      const harms = [
        () => inSandbox(server, 'pkill -9 -x sandterm-keeper'),
        () => replaceSupervisor(server, "to.write('junk'.repeat(1000))"),
        () => replaceSupervisor(server, 'to.write(hello); flood(frame(2, 0, Buffer.alloc(60_000)))'),
      ];
      const countBroken = () => server.log.split('broke the protocol').length - 1;
      for (const [broken, harm] of harms.entries()) {
        const victim = await openShell(server);
        await victim.run("(trap '' HUP; exec sleep 999) >/dev/null &");
        harm();
        expect((await victim.frame('exit')).message).toMatch(/supervisor.*Files are kept/);
        await expect.poll(countBroken).toBe(broken);
        await expect.poll(async () => (await openShell(server)).supervisor).not.toBe('0');
        expect(commandsIn(server)).not.toContain('sleep');
      }
      expect([await bystander.run('echo $$'), complaints(bystander)]).toEqual([bystander.pid, []]);
    });

    if (link === 'socket') {
      test('keeps its programs when a knock that a slow engine held up takes the link', async () => {
        const shell = await openShell(server);
        const knock = `mkfifo late.out late.in; exec 3<>late.in; kill -CONT ${shell.supervisor}; head -c 30 late.out`;
        expect(inSandbox(server, `cd /dev/shm/.sandterm; ${knock}; rm late.out`)).toContain('hello');
        expect(await shell.run('echo $$')).toBe(shell.pid);
      });

      test('stands in a sandbox that is out of memory, or has one last pid', async () => {
        const [shell, hog] = [await openShell(server), await openShell(server)];
        // Each is smaller than the supervisor, which the kernel would otherwise choose.
        shell.type('for i in $(seq 36); do (printf -v x %5000000s; read -t 999 <>/dev/ptmx) & done\r');
        await expect.poll(() => [...complaints(shell), ...complaints(hog)]).not.toEqual([]);
        await server.api(`DELETE /api/terminals/${await shell.id()}`);

        const filler = await openShell(server);
        const fill = `const all = []; (function more() { child_process.spawn('sleep', ['999'])
          .on('spawn', function () { all.push(this); more(); })
          .on('error', () => all[0].on('exit', () => console.log('full' + 1)).kill()); })()`;
        filler.type(`exec node -e "${fill}"\r`);
        await filler.sees('full1');
        expect((await new V1Client(server).frame('error')).message).toMatch(/limit on processes/);
        await server.api(`DELETE /api/terminals/${await filler.id()}`);
        expect((await openShell(server)).supervisor).toBe(shell.supervisor);
      });

      test.each(['POST /api/sandbox/stop', 'POST /api/admin/users/owner/purge'])(
        'with a persistent terminal stays stopped after %s, and a refresh of Files does not start it',
        async (route) => {
          const kept = await openShell(server, { profile: 'kept' });
          expect((await server.api(route)).status).toBeLessThan(300);
          expect((await kept.frame('exit')).reason).toBe('SANDBOX_STOPPED');
          await new V1Client(server, { terminal: await kept.id() }).closed;
          expect((await server.api('GET /api/files?background=true')).status).toBe(409);
          await server.api(`DELETE /api/terminals/${await kept.id()}`);
          expect((await sandboxOf(server)).state).toBe('stopped');
          expect(docker('ps', '-q', '--filter', `name=${server.containerOf()}`)).toBe('');
        },
      );
    } else {
      test('loses and doubles nothing when the pipe is cut, in output, in input or in a start', async () => {
        await server.api('POST /api/sandbox/stop');
        const shell = await openShell(server);
        shell.type("stty -echo; echo ready$((0+1)); sed -u 's/^/</'\r");
        await shell.sees('ready1');
        for (const [round, cutAt] of ['\n250\n', '<750'].entries()) {
          relay.cutAt = cutAt;
          for (let at = round * 500; at < round * 500 + 500; at += 100) shell.type(`${numbers(at + 1, at + 100)}\n`);
          await shell.sees(`<${round * 500 + 500}`);
          expect(relay.cutAt).toBeUndefined();
        }
        expect(shell.text.split('ready1\n')[1]).toBe(numbers(1, 1000).replace(/^/gm, '<'));
        expect(shell.frames.filter(({ type }) => type === 'exit')).toEqual([]);

        await server.api('POST /api/sandbox/stop');
        await openShell(server);
        relay.cutAt = '"attached"';
        expect(await new V1Client(server, { profile: 'once' }).run('cat runs')).toBe('ran');
        expect(relay.cutAt).toBeUndefined();
      });

      test('keeps its programs while the sandbox has no pid for a new pipe', async () => {
        const shell = await openShell(server);
        docker('update', '--pids-limit=1', server.containerOf());
        relay.cut();
        await expect.poll(() => sandboxOf(server)).toHaveProperty('withoutSupervisor');
        docker('update', '--pids-limit=64', server.containerOf());
        expect(await shell.run('echo $$')).toBe(shell.pid);
      });

      test('behind an engine that hangs, every terminal soon says so, and carries on afterwards', async () => {
        onTestFinished(() => relay.resume());
        const shell = await openShell(server);
        const terminal = await shell.id();
        relay.pause();
        const early = new V1Client(server);
        expect((await shell.frame('error')).message).toMatch(/does not answer/);
        expect((await early.frame('status')).message).toMatch(/answer/);

        await server.stop('SIGKILL');
        await server.start();
        const waiting = [new V1Client(server, { terminal }), new V1Client(server), new V1Client(neighbour)];
        // The engine's ping gives up after 10 s, which would have refused the new ones.
        for (const client of waiting) expect((await client.frame('status')).message).toMatch(/answer/);
        relay.resume();
        expect((await Promise.all(waiting.map((client) => client.run('echo $$'))))[0]).toBe(shell.pid);
      });
    }

    test('ends its programs after sandbox.outlive, and then itself', async () => {
      await server.stop('SIGINT');
      server.configure({ sandbox: { ...sandbox, outlive: '1s' }, profiles });
      await server.start();
      await (await openShell(server)).run("(trap '' HUP; exec sleep 999) >/dev/null &");
      await server.stop('SIGKILL');
      await expect.poll(() => commandsIn(server), { interval: 250 }).not.toMatch(/sleep|bash|keeper|cat/);
    });
  });
});
