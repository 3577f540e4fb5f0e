// Settings and secrets as programs in a real container see them, and all the places where a secret must not be.
import { randomBytes } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import pidtree from 'pidtree';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { Machine, sandterm } from '../remote/support.ts';
import { ClaudeServer } from '../support/claude.ts';
import { docker, missingEngine, missingProgram, needing } from '../support/needs.ts';
import { PlainClient, V1Client } from '../support/terminal-clients.ts';
import {
  addUser,
  changeSettings,
  digestOf,
  filesWith,
  printDigest,
  putSecret,
  secretsOf,
  trustingChat,
} from './support.ts';

const CANARY = randomBytes(12).toString('hex');
const AWKWARD = `-----BEGIN ${CANARY}-----\r\n"quotes" it's \\n $HOME \`id\` é 日本語 🔑\n\n`;
const GIT_NAME = 'Zoë "Z" O\'Neil; #1 \\ $(id)';
const AUTHOR = 'git var GIT_AUTHOR_IDENT | sed "s/> [0-9]*/>/"';

needing(missingEngine || missingProgram('ssh'))('in a container', () => {
  const server = new ClaudeServer({ logLevel: 'debug', profiles: { shell: { command: ['bash', '--norc'] } } });
  const machine = new Machine();
  beforeAll(() => server.start());
  afterAll(() => server.dispose());

  test("a git name reaches an open terminal, and gives way to the user's own config", async () => {
    const terminal = new V1Client(server);
    expect(await terminal.run('git config user.name')).toBe('');
    docker('exec', '-u', '0', server.containerOf(), 'git', 'config', '--system', 'core.abbrev', '11');
    await changeSettings(server, { gitName: GIT_NAME, gitEmail: 'zoe@example.com' });
    const commit = 'git commit -q --allow-empty -m x && git log -1 --format="%an <%ae>"';
    expect(await terminal.run(`git init -q /tmp/repo && cd /tmp/repo && ${commit}`)).toBe(
      `${GIT_NAME} <zoe@example.com>`,
    );
    expect(await terminal.run('git config core.abbrev; ls ~/.gitconfig ~/.config/git 2>/dev/null')).toBe('11');
    const own = 'git config --global user.name Own && git config user.email repo@example.com';
    expect(await terminal.run(`cd /tmp/repo && ${own} && ${commit}; rm ~/.gitconfig`)).toBe('Own <repo@example.com>');
  });

  test('every kind of program gets the secrets, the name and the zone, and nothing else holds a secret', async () => {
    // The docker command would take the last two for its own.
    const names = ['SSH_PRIVATE_KEY', 'DOCKER_PASSWORD', 'GOOGLE_KEY'];
    for (const name of names) await putSecret(server, name, AWKWARD);
    await changeSettings(server, { gitName: 'Zoë', browserTimeZone: 'Asia/Calcutta' });
    const report = `${names.map(printDigest).join('; ')}; ${AUTHOR}; date +%Z`;
    const expected = `${`${digestOf(AWKWARD)}  -\n`.repeat(3)}Zoë <zoe@example.com> +0530\nIST`;

    expect(await new V1Client(server).run(report)).toBe(expected);
    expect(await new PlainClient(server, {}, [500, 24]).run(report)).toBe(expected);
    const chat = trustingChat(server);
    const chatId = await chat.create();
    expect((await chat.say(chatId, `mock:bash ${report}`)).text).toContain(expected);
    const config = join(machine.root, 'config');
    writeFileSync(config, (await machine.run(sandterm('ssh-config', '--data-dir', server.dataDir))).stdout);
    expect.soft((await machine.run(['ssh', '-F', config, 'sandterm', report])).stdout).toBe(`${expected}\n`);

    const onHost = await pidtree(server.child.pid, { root: true });
    const read = (pid, file) => readFileSync(`/proc/${pid}/${file}`, 'utf8');
    const places = {
      replies: [await secretsOf(server), (await server.api('GET /api/settings')).body, chat.frames],
      audit: (await server.api('GET /api/admin/audit')).body,
      log: server.log,
      container: docker('inspect', server.containerOf()),
      execs: docker('events', '--since', '1h', '--until', '0s', '--filter', `container=${server.containerOf()}`),
      commandLines: docker('top', server.containerOf(), '-o', 'pid,args', '-ww'),
      host: process.platform === 'linux' ? onHost.map((pid) => read(pid, 'cmdline') + read(pid, 'environ')) : [],
    };
    expect(places.commandLines).toContain('claude');
    expect(places.audit.entries).toContainEqual(expect.objectContaining({ detail: { name: 'GOOGLE_KEY' } }));
    expect(Object.keys(places).filter((place) => JSON.stringify(places[place]).includes(CANARY))).toEqual([]);
    expect(filesWith(CANARY, server.dataDir)).toBe('');
  });

  test('an ssh key is made once, and one that exists is never replaced', async () => {
    const ask = async (method: string) => (await server.api(`${method} /api/ssh-key`)).body;
    expect(await ask('GET')).toEqual({ publicKey: null, path: null });
    const [made, again] = await Promise.all([ask('POST'), ask('POST')]);
    expect(made.publicKey).toMatch(/^ssh-ed25519 \S+ zoe@example.com$/);
    expect([again, await ask('GET')]).toEqual([made, made]);
    expect(server.sh('stat -c %a "$1"; rm "$1.pub"', made.path)).toBe('600');
    expect(await ask('POST')).toEqual(made);

    const locked = server.sh('ssh-keygen -qp -N passphrase -f "$1" >/dev/null; cat "$1"', made.path);
    expect(await ask('POST')).toMatchObject({ code: 'CONFLICT', message: expect.stringContaining('left as it is') });
    expect(server.sh('cat "$1"', made.path)).toBe(locked);
  });

  test("another user's programs have their own name, and none of these secrets", async () => {
    const terminal = new V1Client(await addUser(server, 'ada@example.com'));
    expect(await terminal.run(`printenv GOOGLE_KEY; ${AUTHOR}`)).toBe('ada <ada@example.com> +0000');
  });
});
