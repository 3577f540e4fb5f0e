// A persistent terminal outlives the server on the host too, exactly as it was.
import { createHash, randomBytes } from 'node:crypto';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, describe, expect, test } from 'vitest';
import { Internals } from '../../server/terminal/screen/internals.ts';
import { stateOf } from '../screen/support.ts';
import { docker, withDocker } from '../support/needs.ts';
import { sharedServer, startServer } from '../support/server.ts';
import { V1Client } from '../support/terminal-clients.ts';

const numbers = (from, to) => Array.from({ length: to - from + 1 }, (_, index) => from + index).join('\n');

describe('a persistent terminal', () => {
  const server = sharedServer({
    profiles: {
      kept: { command: ['bash', '--norc'], env: { PS1: '$' }, persist: true },
      flood: { command: ['sh', '-c', 'seq 200000; exit 3'], persist: true },
    },
  });
  const inHome = (name) => join(server.home, name);
  const crash = () => server.stop('SIGKILL');
  afterEach(async () => {
    const { terminals } = (await server.api('GET /api/terminals')).body;
    await Promise.all(terminals.map(({ id }) => server.api(`DELETE /api/terminals/${id}`)));
  });

  test("passes on the program's own bytes, to the last line and the exit code", async () => {
    const client = new V1Client(server, { profile: 'flood' });
    expect((await client.frame('exit')).code).toBe(3);
    expect(client.text).toBe(numbers(200_000 - 2022, 200_000));

    const shell = new V1Client(server);
    const copied = [];
    shell.terminal.parser.registerOscHandler(52, (data) => copied.push(data));
    expect(await shell.run('echo $TERM $TMUX')).toBe('xterm-256color');
    shell.type("seq 500; printf '\\033]52;;aGk=\\a'; seq 501 999\r");
    await shell.sees(numbers(1, 999));
    expect(copied).toEqual([';aGk=']);
  });

  test('keeps a wrapped line whole after a crash', async () => {
    const first = new V1Client(server);
    first.type('seq 50; printf "\\033[32m世界 %0200d\\033[m\\n" 7\r');
    await first.sees(/07\n\$$/);
    await crash();
    await server.start();
    const adopted = new V1Client(server, { terminal: await first.id() });
    adopted.type('echo back$((0+1))\r');
    await adopted.sees('back1');
    adopted.resize(250, 24);
    await adopted.sees(`50\n世界 ${'7'.padStart(200, '0')}\n$echo`);
  });

  test('takes any bytes, follows its size, and answers a query once', async () => {
    const client = new V1Client(server);
    const pasted = randomBytes(100_000);
    client.type(`stty raw -echo; echo ready$((0+1)); head -c ${pasted.length} | sha256sum; stty sane\r`);
    await client.sees('ready1');
    client.socket.send(pasted);
    await client.sees(createHash('sha256').update(pasted).digest('hex'));
    client.resize(132, 40);
    await expect.poll(() => client.run('stty size')).toBe('40 132');
    client.type("stty -icanon -echo; printf '\\033[5n\\033[c'; read -rd c r; echo asked$((0+1)); cat -v\r");
    await client.sees('asked1');
    client.type('end\n');
    await client.sees(/asked1\nend$/);
  });

  test('runs on at full speed after a crash in a flood, and shows what it printed meanwhile', async () => {
    const first = new V1Client(server);
    first.type('until [ -e go ]; do seq 9999; done; seq 300000; : >went\r');
    await first.sees(/^\d{4}$/m);
    await crash();
    writeFileSync(inHome('go'), '');
    await expect.poll(() => existsSync(inHome('went'))).toBe(true);
    await server.start();
    const adopted = new V1Client(server, { terminal: await first.id() });
    await expect.poll(() => adopted.text).toBe(`${numbers(300_000 - 2022, 300_000)}\n$`);
  });

  test('has the same cells, cursor and modes after a crash, on both screens', async () => {
    const normal =
      'seq 40; printf "%0100d\\n\\033[44mblue\\n\\033[0;7m%80s\\033[m\\n世界\\n" 1 bar; seq 20; printf "%0200d\\n" 2';
    const modes = '\\033[?1049h\\033[?1h\\033[?2004h\\033[?1002h\\033[?1006h\\033[?25l\\033[3;20r\\033]2;build\\a';
    const drawing = '\\033[5;9H\\033[1;31mred\\033[m \\033(0lqk\\033(B\\033[7;3H';
    const first = new V1Client(server);
    first.type(`${normal}; printf '${modes}${drawing}'; read -rs; printf '\\033[?1049lback'; read -r\r`);
    await first.sees('┌─┐');
    // If it began with a repaint, its scrollback follows.
    await expect.poll(() => first.terminal.buffer.normal.baseY).toBeGreaterThan(40);
    await server.stop();
    await server.start();
    await crash();
    await server.start();

    const adopted = new V1Client(server, { terminal: await first.id() });
    const seen = ({ terminal }) => {
      const { normal, alternate, cursor, modes } = stateOf({ internals: new Internals(terminal) });
      const rows = alternate.lines;
      return { normal: normal.lines, rows, region: alternate.region, cursor, modes };
    };
    await expect.poll(() => seen(adopted)).toEqual(seen(first));
    expect((await server.api(`GET /api/terminals/${await first.id()}`)).body.title).toBe('build');
    adopted.type('\r');
    await adopted.sees(/\n20\n[0\n]+2\nback$/);
  });
});

withDocker('a persistent terminal in a container', () => {
  test('outlives an emptied /tmp, leaves no socket, and may save its work when the sandbox stops', async () => {
    const env = { PS1: '$', HISTFILE: '/workspace/history' };
    const profiles = { kept: { command: ['bash', '--norc'], env, persist: true } };
    const server = await startServer({ profiles, sandbox: { driver: 'docker' } });
    const first = new V1Client(server);
    const pid = await first.run('rm -rf /tmp/*; echo $$ emptied');
    await server.stop('SIGKILL');
    await server.start();
    expect(await new V1Client(server, { terminal: await first.id() }).run('echo $$ emptied')).toBe(pid);

    await server.api('POST /api/sandbox/stop');
    const next = new V1Client(server);
    expect(await next.run('grep -c "rm -rf" /workspace/history')).toBe('1');
    next.type('exit\r');
    await expect.poll(() => docker('exec', server.containerOf(), 'ls', '/dev/shm')).toBe('');
  });
});
