// `sandterm attach`, on a real PTY with an emulator that answers queries, as a user's terminal does.
import headless from '@xterm/headless';
import { spawn } from 'node-pty';
import { expect, onTestFinished, test } from 'vitest';
import { OutputFilter } from '../../server/cli/remote/output-filter.ts';
import { CLI, sharedServer } from '../support/server.ts';
import { V1Client } from '../support/terminal-clients.ts';

const server = sharedServer({ profiles: { shell: { command: ['sh'], persist: true } } });

function attach(args = '') {
  const command = `'${process.execPath}' '${CLI}' --data-dir '${server.dataDir}' attach ${args}`;
  const script = `echo earlier output; before=$(stty -g); sh -c 'echo "pid $$"; exec "$@"' sh ${command}
    echo "code $?"; [ "$before" = "$(stty -g)" ] && echo same settings; read _`;
  const pty = spawn('sh', ['-c', script], { cols: 100, rows: 30, cwd: server.root, env: server.env });
  const screen = new headless.Terminal({ cols: 100, rows: 30, allowProposedApi: true });
  pty.onData((data) => screen.write(data));
  screen.onData((data) => pty.write(data));
  onTestFinished(() => pty.kill());
  const text = () => {
    const { active } = screen.buffer;
    return Array.from({ length: active.length }, (_, y) => active.getLine(y).translateToString(true)).join('\n');
  };
  const sees = (pattern) => expect.poll(text).toMatch(pattern);
  async function endsSanely(code: number) {
    await sees(`code ${code}\nsame settings`);
    expect(screen.buffer.active.type).toBe('normal');
    expect(screen.modes).toEqual(new headless.Terminal().modes);
    expect(text()).toContain('earlier output');
  }
  return { pty, screen, text, sees, endsSanely };
}

const FULL_SCREEN = "printf '\\033[?1049h\\033[?1;1002;2004h\\033[?7l\\033[5;9rfull%s' screen\r";

test("it is the browser's terminal, with resize, one answer to a query, reconnection and a detach", async () => {
  const browser = new V1Client(server);
  await browser.run('echo from-the-browser');
  const own = attach();
  await own.sees('>from-the-browser');
  own.pty.write('echo size $(stty size)\r');
  await Promise.all([own.sees('size 30 100'), browser.sees('size 30 100')]);
  own.screen.resize(90, 20);
  own.pty.resize(90, 20);
  await expect.poll(() => browser.terminal.cols).toBe(90);

  own.pty.write("printf '\\033[5nasked%s' :; head -n1 | od -An -c | tr -d ' '\r");
  // The answer's echo: the server's emulator answers a moment after viewers see the query.
  await own.sees('asked:^[[0n');
  own.pty.write('\x1d\x1d\r');
  await own.sees(/^033\[0n035\\n$/m);

  await server.stop();
  await own.sees('Reconnecting');
  own.pty.write('echo typed-$((6*7))\r');
  await server.start();
  await own.sees('typed-42');

  own.pty.write(FULL_SCREEN);
  await own.sees('fullscreen');
  own.pty.write('\x1dd');
  await own.endsSanely(0);
  expect((await server.cli('attach', '--list')).stdout).toMatch(new RegExp(`^${await browser.id()} +running`));
});

test('the terminal is left sane after a signal, and after the exit of the program', async () => {
  const first = attach('--new');
  await first.sees(/^[$#] /m);
  const pid = Number(/pid (\d+)/.exec(first.text())[1]);
  first.pty.write(FULL_SCREEN);
  await first.sees('fullscreen');
  process.kill(pid, 'SIGTERM');
  await first.endsSanely(143);

  const second = attach(/sandterm attach (\w{8})/.exec(first.text())[1]);
  await second.sees('fullscreen');
  second.pty.write('exit 5\r');
  await second.endsSanely(5);
  expect((await server.cli('attach', 'absent')).stderr).toContain('No terminal matches "absent"');
});

test('what draws passes, and what asks does not, wherever the output is cut', () => {
  const draws = ['é😀\r\n', '\x1b[1;38:2::1:2:3m', '\x1b]0;títle\x07', '\x1b]52;c;aGk=\x1b\\', '\x1b(0', '\x1b[?25l'];
  const asks = [
    '\x1b[c',
    '\x1b[6n',
    '\x1b]52;c;?\x07',
    '\x1b]11;?\x1b\\',
    '\x1bP$qm\x1b\\',
    '\x1b[21t\x05\x9b\x1b[?2048h',
  ];
  const bytes = Buffer.from(draws.map((each, index) => each + asks[index]).join(''));
  for (let cut = 0; cut < bytes.length; cut++) {
    const filter = new OutputFilter();
    expect(filter.pass(bytes.subarray(0, cut)) + filter.pass(bytes.subarray(cut))).toBe(draws.join(''));
  }
});
