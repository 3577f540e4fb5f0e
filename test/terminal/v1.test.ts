// Terminals that outlive their sockets, against a real container, through the engine's API.
import { expect, test } from 'vitest';
import { docker, withDocker } from '../support/needs.ts';
import { sharedServer } from '../support/server.ts';
import { V1Client } from '../support/terminal-clients.ts';

const WINDOW_BYTES = 128 * 1024;
const stateOf = ({ text, terminal: { buffer, modes } }: V1Client) => ({
  text,
  modes: { ...modes },
  at: [buffer.active.type, buffer.active.cursorX, buffer.active.cursorY],
});

withDocker('sandterm.v1', () => {
  const server = sharedServer({
    sandbox: { driver: 'docker', docker: { exec: 'api' } },
    profiles: { shell: { command: ['bash', '--norc'] }, missing: { command: ['no-such-cli'] } },
  });
  const inside = (script) => docker('exec', server.containerOf(), 'sh', '-c', script);
  const join = async (client: V1Client, query = {}) => new V1Client(server, { terminal: await client.id(), ...query });
  const matches = (late: V1Client, early: V1Client) =>
    expect.poll(() => JSON.stringify(stateOf(late)) === JSON.stringify(stateOf(early))).toBe(true);

  test('tells of progress, then of the terminal, and then sends output', async () => {
    const client = new V1Client(server, { cols: 100, rows: 30 });
    expect(await client.run('stty size')).toBe('30 100');
    expect(client.frames[0].type).toBe('status');
    expect(await client.frame('attached')).toMatchObject({ cols: 100, rows: 30, readOnly: false });
  });

  test('a detached terminal runs on, and shows the same process and scrollback later', async () => {
    const first = new V1Client(server);
    const pid = await first.run('echo $$');
    first.type('echo waiting$((0+1)); until [ -e go ]; do sleep 0.05; done; seq 2000000; : >went\r');
    await first.sees('waiting1');
    first.socket.terminate();
    inside(': >go');
    await expect.poll(() => inside('ls')).toContain('went');
    const second = await join(first);
    await second.sees(/^199\d{4}\n.*\n2000000\n/s);
    expect(await second.run('echo $$')).toBe(pid);
  });

  test.each([
    ['vim', 'seq 500 >list; vim -u NONE -c "set mouse=a nu" +250 list', /250 250/],
    ['tmux', 'tmux -L test new "seq 100; cat" \\; split-window -h "echo right; cat"', /100.*\[0\]/s],
  ])('a second viewer of %s has the same screen, cursor and modes', async (_, command, drawn) => {
    const first = new V1Client(server);
    first.type(`${command}\r`);
    await first.sees(drawn);
    await matches(await join(first), first);
    expect(first.terminal.buffer.active.type).toBe('alternate');
  });

  test('the alternate screen and bracketed paste survive a flood and a reload', async () => {
    const first = new V1Client(server);
    first.type("printf '\\033[?1049h\\033[?2004h'; seq 500000; cat\r");
    await first.sees(/^500000$/m);
    const second = await join(first);
    await matches(second, first);
    expect([second.terminal.buffer.active.type, second.terminal.modes.bracketedPasteMode]).toEqual(['alternate', true]);
  });

  test.each([0, 10])('a query is answered once with %i viewers, and restoring asks nothing', async (count) => {
    const first = new V1Client(server);
    const ask = `until [ -e ask${count} ]; do sleep 0.05; done; printf '\\033[c\\033[5n'`;
    first.type(`stty -icanon -echo; echo armed$((0+1)); ${ask}; read -rd n r; echo "$r" >answer${count}; cat -v\r`);
    await first.sees('armed1');
    const viewers = await Promise.all(Array.from({ length: count }, () => join(first)));
    await Promise.all(viewers.map((viewer) => viewer.sees('armed1')));
    first.socket.terminate();
    inside(`: >ask${count}`);
    await expect.poll(() => inside(`cat -v answer${count} 2>&1; :`)).toBe('^[[?1;2c^[[0');

    const late = await join(first);
    const typed = [];
    late.terminal.onData((data) => typed.push(data));
    late.type('end\n');
    await late.sees(/armed1\nend$/);
    expect(typed).toEqual([]);
  });

  test('a frozen viewer is sent one window, slows nobody, and then catches up exactly', async () => {
    const lively = new V1Client(server);
    const frozen = await join(lively);
    await frozen.id();
    frozen.stopAcking();
    lively.type('seq 3000000; echo over$((0+1))\r');
    await lively.sees(/over1\n.*\$$/s);
    expect(frozen.receivedBytes).toBeLessThan(2 * WINDOW_BYTES);
    frozen.resumeAcking();
    const lines = Array.from({ length: 2022 }, (_, index) => 3_000_000 - 2021 + index).join('\n');
    await expect.poll(() => frozen.text.startsWith(`${lines}\nover1`)).toBe(true);
    await matches(frozen, lively);
  });

  test('after Ctrl-C in a flood on a slow link, little stands before the prompt', async () => {
    const client = new V1Client(server);
    await client.id();
    client.stopAcking();
    client.type('yes\r');
    const written = () =>
      Number(inside('for f in /proc/[0-9]*; do grep -qsx yes $f/comm && grep wchar $f/io; done; :').slice(7));
    await expect.poll(written).toBeGreaterThan(3_000_000);
    client.type('\x03');
    await expect.poll(written).toBe(0);
    client.resumeAcking();
    await client.sees(/\$$/);
    expect(client.receivedBytes).toBeLessThan(4 * WINDOW_BYTES);
  });

  test('hostile output stalls no other terminal, nor its own', async () => {
    const [hostile, calm] = [new V1Client(server), new V1Client(server)];
    await hostile.id();
    hostile.socket.terminate();
    const other = await join(hostile);
    other.socket.removeAllListeners('message');
    other.type(
      'for f in b S L I T @; do printf "x\\033[2147483647$f"; done; clear; echo survived$((0+1)) | tee calm\r',
    );
    await expect.poll(() => calm.run('cat calm')).toBe('survived1');
    await (await join(hostile)).sees('survived1');
  });

  test('the writer who typed last sets the size, and it returns when they leave', async () => {
    const laptop = new V1Client(server, { cols: 120, rows: 40 });
    const phone = await join(laptop, { cols: 60, rows: 20 });
    await expect.poll(() => phone.run('stty size')).toBe('20 60');
    expect(await laptop.frame('size')).toMatchObject({ cols: 60, rows: 20 });
    phone.socket.close();
    await expect.poll(() => laptop.terminal.cols).toBe(120);
  });

  test('terminals are listed, named and ended, and an exited one keeps its screen and code', async () => {
    const client = new V1Client(server);
    const id = await client.id();
    expect((await server.api(`PATCH /api/terminals/${id}`, { body: { name: '<b>build' } })).body.name).toBe('<b>build');
    client.type('echo last$((0+1)); exit 4\r');
    expect(await client.frame('exit')).toEqual({ type: 'exit', code: 4 });
    const listed = { id, name: '<b>build', state: 'exited', exit: expect.objectContaining({ code: 4 }) };
    expect((await server.api('GET /api/terminals')).body.terminals).toContainEqual(expect.objectContaining(listed));

    const later = await join(client);
    expect((await later.frame('exit')).code).toBe(4);
    expect(later.text).toContain('last1');
    expect((await server.api(`DELETE /api/terminals/${id}`)).status).toBe(204);
    expect((await (await join(client)).frame('error')).code).toBe('TERMINAL_NOT_FOUND');
  });

  test('kill ends the process tree', async () => {
    const client = new V1Client(server);
    const pid = await client.run('sleep 3600 >/dev/null & echo $!');
    client.send({ type: 'kill' });
    await client.frame('exit');
    await expect.poll(() => inside('ls /proc').split('\n')).not.toContain(pid);
  });

  test('a client that comes back learns how much of its input arrived', async () => {
    const first = new V1Client(server, { client: 'tab' });
    first.type('é#');
    await first.sees('é#');
    const second = new V1Client(server, { client: 'tab' });
    expect(await second.frame('attached')).toEqual({ ...(await first.frame('attached')), inputBytes: 3 });
    expect((await first.closed).reason).toMatch(/connected again/);
  });

  test('a bad frame gets an error and the terminal carries on; a bad start leaves no terminal', async () => {
    const client = new V1Client(server);
    client.resize(0, 'tall');
    expect(await client.frame('error')).toMatchObject({
      code: 'INVALID_FRAME',
      message: expect.stringMatching(/cols/),
    });
    expect(await client.run('echo on')).toBe('on');

    const missing = new V1Client(server, { profile: 'missing' });
    missing.resize(90, 30);
    expect((await missing.frame('error')).message).toMatch(/no-such-cli/);
    expect((await new V1Client(server, { cols: -1 }).frame('error')).message).toMatch(/cols/);
    expect((await server.api('GET /api/terminals')).body.terminals.map(({ profile }) => profile)).not.toContain(
      'missing',
    );
  });
});
