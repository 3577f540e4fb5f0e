// The plain protocol, against a real container, through node-pty and `docker exec -it`.
import { createHash, randomBytes } from 'node:crypto';
import { expect, test } from 'vitest';
import WebSocket from 'ws';
import { docker, withDocker } from '../support/needs.ts';
import { sharedServer } from '../support/server.ts';
import { PlainClient } from '../support/terminal-clients.ts';

withDocker('the plain protocol', () => {
  const server = sharedServer({
    sandbox: { driver: 'docker', env: { TEAM: 'blue' } },
    profiles: {
      shell: { command: ['bash', '--norc'] },
      size: { command: ['stty', 'size'] },
      done: { command: ['echo', 'done'] },
      missing: { command: ['no-such-cli'] },
      placed: { command: ['sh', '-c', 'echo "$PWD $TEAM $OWN"; exit 3'], cwd: '/tmp', env: { OWN: 'mine' } },
      counting: { command: ['sh', '-c', 'seq 4000000; : >counted'] },
    },
  });
  const inside = (script) => docker('exec', server.containerOf(), 'sh', '-c', script);

  test('a resize while the sandbox starts is the size that the program sees', async () => {
    const client = new PlainClient(server, { profile: 'size' });
    client.resize(132, 40);
    await client.closed;
    expect(client.output).toBe('40 132\r\n');
  });

  test('a client that sends input and resize, and reads text, has a shell that follows its size', async () => {
    const client = new PlainClient(server, {}, [100, 30]);
    expect(await client.run('echo $(pwd) $(stty size)')).toBe('/workspace 30 100');
    client.resize(120, 50);
    await expect.poll(() => client.run('stty size')).toBe('50 120');
    expect(client.binaryFrames).toBe(0);
  });

  test('with no resize, the program starts at 80x24', async () => {
    const client = new PlainClient(server, { profile: 'size' }, null);
    await client.closed;
    expect(client.output).toBe('24 80\r\n');
  });

  test("a profile's folder and variables apply, and the close names the exit code", async () => {
    const client = new PlainClient(server, { profile: 'placed' });
    expect(await client.closed).toEqual({ code: 1000, reason: 'exit code 3' });
    expect(client.output).toBe('/tmp blue mine\r\n');
  });

  test('a character that two writes cut in half arrives whole', async () => {
    const client = new PlainClient(server);
    client.type("printf 'A\\342'; read -rs; printf '\\224\\200B\\n'\r");
    await client.sees(/[\r\n]A$/);
    client.type('\r');
    await client.sees('A─B');
  });

  test('a 1 MB paste reaches the file unchanged', async () => {
    const paste = randomBytes(500_000).toString('hex');
    const client = new PlainClient(server);
    client.type('stty raw -echo; echo go$((1+1)); head -c 1000000 >f; sha256sum f\r');
    await client.sees('go2');
    client.type(paste);
    await client.sees(createHash('sha256').update(paste).digest('hex'));
  });

  test('a reader that stalls holds the program back, and then gets every byte', async () => {
    const client = new PlainClient(server, { profile: 'counting' });
    await client.opened;
    client.socket.pause();
    // Blocked in a write to its terminal, and writing nothing more.
    const progress = () => inside('for f in /proc/[0-9]*; do grep -qsx seq $f/comm && grep wchar $f/io; done; :');
    await expect.poll(() => Array.from({ length: 3 }, progress).join()).toMatch(/^(.+),\1,\1$/);
    expect(inside('ls')).not.toContain('counted');
    client.socket.resume();
    expect((await client.closed).reason).toBe('exit code 0');
    expect(client.output.length).toBe(Number(inside('seq 4000000 | wc -c')) + 4_000_000);
  });

  test('closing the socket leaves no process', async () => {
    const client = new PlainClient(server);
    const sleepers = () => inside('grep -lsx sleep /proc/[0-9]*/comm | wc -l');
    client.type('sleep 3600 & sleep 3600\r');
    await expect.poll(sleepers).toBe('2');
    client.socket.terminate();
    await expect.poll(sleepers).toBe('0');
  });

  test('Ctrl-P recalls the last command at once, and Ctrl-Q after it does not detach', async () => {
    const client = new PlainClient(server);
    client.type('echo first$((0+1))\r');
    await client.sees(/first1\r\n.*\$ $/s);
    client.output = '';
    client.type('\x10');
    await client.sees('echo first');
    client.type('\x11\r');
    await client.sees('first1');
  });

  test('a short program gives its text and then its exit code, 100 times in 100', async () => {
    const results = new Set();
    const worker = async () => {
      for (let run = 0; run < 20; run++) {
        const client = new PlainClient(server, { profile: 'done' });
        const { reason } = await client.closed;
        results.add(client.output + reason);
      }
    };
    await Promise.all(Array.from({ length: 5 }, worker));
    expect([...results]).toEqual(['done\r\nexit code 0']);
  });

  test('bad input closes that socket with its cause, and no other', async () => {
    const bystander = new PlainClient(server);
    const refusal = async (frame, query = {}) => {
      const client = new PlainClient(server, query, null);
      client.send(frame);
      const { code, reason } = await client.closed;
      return `${code} ${reason}`;
    };
    const size = { type: 'resize', cols: 80, rows: 24 };
    expect(await refusal('{')).toMatch(/^1008 .*not JSON/);
    expect(await refusal('null')).toMatch(/^1008 Invalid frame/);
    expect(await refusal({ type: 'input', data: 5 })).toMatch(/^1008 .*data/);
    for (const cols of [0, -1, 'wide', 1.5, 1001])
      expect(await refusal({ ...size, cols })).toMatch(/cols: .*1 to 1000/);
    expect(await refusal({ type: 'input', data: 'x'.repeat(2 ** 23) })).toMatch(/^1009 .*too large/);
    expect(await refusal(size, { profile: 'missing' })).toMatch(/^1011 .*not found.*no-such-cli/);
    expect(await refusal(size, { profile: 'rm -rf /' })).toMatch(/^1008 There is no profile/);
    expect(await bystander.run('echo fine')).toBe('fine');
  });

  test('a frame past the size of any message is refused', async () => {
    const socket = new WebSocket(`ws://127.0.0.1:${server.port}/ws?token=${server.key}`);
    socket.on('open', () => socket.send(Buffer.alloc(2 ** 25 + 1))).on('error', () => {});
    expect(await new Promise((done) => socket.on('close', done))).toBe(1009);
  });
});
