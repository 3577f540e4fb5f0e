// `sandterm chat` in a real PTY, with the real Claude Code.
import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { PassThrough, Readable } from 'node:stream';
import { text as readText } from 'node:stream/consumers';
import { stripVTControlCharacters } from 'node:util';
import Sqlite from 'better-sqlite3';
import { spawn } from 'node-pty';
import { expect, onTestFinished, test } from 'vitest';
import { runChat } from '../../dist/server/index.js';
import { ClaudeServer } from '../support/claude.ts';
import { missingProgram, needing, withDocker } from '../support/needs.ts';
import { CLI } from '../support/server.ts';

const tool = (name, input) => `mock:tool ${name} ${JSON.stringify(input)}`;

async function prepared(config = { sandbox: { driver: 'local' } }) {
  const server = await new ClaudeServer(config).prepare();
  onTestFinished(() => server.dispose());
  return server;
}

function chatInPty(server, ...args) {
  const argv = [CLI, '--data-dir', server.dataDir, 'chat', ...args];
  const pty = spawn(process.execPath, argv, { cwd: server.root, env: server.env, cols: 400 });
  let [raw, readTo, hasExited] = ['', 0, false];
  pty.onData((data) => {
    raw += data;
  });
  const exited = new Promise((resolve) => pty.onExit(({ exitCode }) => resolve(exitCode))).finally(() => {
    hasExited = true;
  });
  onTestFinished(async () => void (hasExited || (await Promise.all([pty.kill(), exited]))));
  const unread = () => stripVTControlCharacters(raw).replaceAll('\r', '').slice(readTo);
  /** Waits for the pattern in what no earlier call has matched, then types. */
  async function after(pattern: RegExp, keys = '') {
    await expect.poll(unread).toMatch(pattern);
    const match = pattern.exec(unread());
    readTo += match.index + match[0].length;
    if (keys) pty.write(keys);
  }
  return { pty, exited, after, say: (text) => after(/\n> /, `${text}\r`) };
}

function saved(server, name) {
  const db = new Sqlite(join(server.dataDir, 'sandterm.db'));
  onTestFinished(() => void db.close());
  return db.prepare('SELECT value FROM settings WHERE name = ?').pluck().get(name);
}

withDocker('sandterm chat', () => {
  test('alone, it works in ~/web-terminal-workspace: prompts, Ctrl+C, a paste, /new and /exit', async () => {
    const server = await prepared();
    const file_path = join(server.home, 'web-terminal-workspace', 'note.txt');
    const chat = chatInPty(server);
    await chat.say('mock:bash echo one >note.txt');
    await chat.after(/ {2}\$ echo one >note.txt\n(Suggested.*\n)?Allow\? \[y\/n/, 'maybe\r');
    await chat.after(/Allow\?/, 'y\r');
    await chat.say(tool('Read', { file_path }));
    await chat.say(tool('Edit', { file_path, old_string: 'one', new_string: 'two\x1b[2Khidden' }));
    await chat.after(/note.txt\n {2}- one\n {2}\+ two\\u\{1b\}\[2Khidden\nAllow\?/, 'n\r');
    await chat.after(/\[done: [\d.]+ s, \$0\.\d+\]/);
    expect(readFileSync(file_path, 'utf8')).toBe('one\n');

    await chat.say('mock:bash git init -q one');
    await chat.after(/Suggested rule: Bash\(git init \*\)\nAllow\?/, 'r\r');
    await chat.say('mock:bash git init two');
    await chat.after(/Initialized/);

    const options = ['Red', 'Blue'].map((label) => ({ label, description: '' }));
    await chat.say(
      tool('AskUserQuestion', { questions: [{ question: 'Hue?', header: 'H', multiSelect: false, options }] }),
    );
    await chat.after(/2\. Blue\nA number/, '2\r');
    await chat.after(/"Hue\?"="Blue"/);

    await chat.say('mock:slow 1000 20');
    await chat.after(/w0 w1 /, '\x03');
    await chat.after(/\[stopped/);
    await chat.say('mock:bash touch never');
    await chat.after(/Allow\?/, '\x03');
    await chat.after(/\[stopped/);

    await chat.say('/new');
    await chat.say('\x1b[200~mock:say first line\rmock:history\x1b[201~');
    await chat.after(/\nhistory: mock:say first line \| mock:history\n/);
    await chat.say('/exit');
    expect(await chat.exited).toBe(0);
    expect(saved(server, 'driver')).toBeUndefined();
  });

  test('it joins a running server, says which folders that cannot see, and leaves its driver and chats be', async () => {
    const server = await prepared({});
    const [project, elsewhere] = [join(server.root, 'project'), join(server.root, 'elsewhere')];
    for (const folder of [join(project, 'app'), elsewhere]) mkdirSync(folder, { recursive: true });
    // Run as root, the sandbox's user is not the folder's owner.
    chmodSync(join(project, 'app'), 0o777);
    await server.start(['--port', '0', '--workspace', project]);
    const browser = server.chat();

    const blind = chatInPty(server, 'elsewhere');
    await blind.after(/docker sandbox cannot see \S+elsewhere\..*--workspace \S+elsewhere.*stop the server/s);
    expect(await blind.exited).toBe(1);

    const chat = chatInPty(server, 'project/app');
    await chat.after(/Joined the running server.*works in \/workspace\/app/s);
    await chat.say('mock:bash touch made');
    await chat.after(/Allow\?/);
    const { requestId, chatId } = await browser.next('permission.request');
    await browser.call('permission.respond', { requestId, allow: true });
    await chat.after(/\[done/);
    expect(existsSync(join(project, 'app', 'made'))).toBe(true);
    await chat.say('mock:slow 1000 20');
    await chat.after(/w0 /);
    chat.pty.kill('SIGHUP');
    await browser.next('run.finished', { chatId, status: 'stopped' });
    await server.stop();

    const host = await prepared();
    host.dataDir = server.dataDir;
    host.configure({ sandbox: { driver: 'docker', env: host.mock.env } });
    const warning = /docker sandbox is not running\. There is no sandbox.*\[y\/N\]/s;
    const wary = chatInPty(host, '.');
    await wary.after(warning, '\r');
    await wary.after(/Nothing was run/);
    expect(await wary.exited).toBe(1);
    const own = chatInPty(host, '.');
    await own.after(warning, 'y\r');
    await own.say('mock:say on the host');
    await own.after(/\non the host\n.*\n> /s, '\x04');
    expect(await own.exited).toBe(0);
    expect(saved(server, 'driver')).toBe('"docker"');

    const client = (await server.start(['--port', '0', '--workspace', project])).chat();
    const [made] = (await client.call('chats.list')).chats;
    expect((await client.call('chat.open', { chatId: made.id })).messages.at(-1).text).toBe('on the host');
    expect((await client.request('message.send', { chatId: made.id, text: 'hi' })).code).toBe('WRONG_DRIVER');
    expect((await client.call('folders.recent')).folders).toEqual(['/workspace/app']);
  });

  test('runChat reads a script from any stream, and names a folder that is missing', async () => {
    const server = await prepared();
    const options = { dataDir: server.dataDir, config: join(server.root, 'sandterm.yaml'), env: server.env };
    const output = new PassThrough();
    const input = Readable.from(['mock:bash touch yes\ny\nmock:bash touch no\n']);
    await runChat({ ...options, dir: server.home, input, output });
    expect(await readText(output.end())).toMatch(/^There is no sandbox.*\[done.*The user refused this/s);
    expect(['yes', 'no'].map((name) => existsSync(join(server.home, name)))).toEqual([true, false]);

    writeFileSync(join(server.home, 'file'), '');
    const wrong = { ...options, dir: join(server.home, 'file'), input: new PassThrough(), output: new PassThrough() };
    await expect(runChat(wrong)).rejects.toMatchObject({ code: 'INVALID_CWD' });
  });

  needing(missingProgram('openssl'))('over TLS', () => {
    test('it joins a server whose certificate is for its public name', async () => {
      const server = await prepared({ sandbox: { driver: 'local' }, tls: { cert: 'cert.pem', key: 'key.pem' } });
      const request = 'req -x509 -newkey rsa:2048 -nodes -subj /CN=term.example.com -keyout key.pem -out cert.pem';
      execFileSync('openssl', request.split(' '), { cwd: server.root, stdio: 'ignore' });
      await server.start();
      const chat = chatInPty(server);
      await chat.after(/Joined the running server at https:.*\n> /s, '\x03');
      expect(await chat.exited).toBe(0);
    });
  });
});
