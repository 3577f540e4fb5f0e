// Settings and secrets at their limits, on every way into a sandbox, from a sign-in, and through accidents in the page.
import { randomBytes } from 'node:crypto';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { changeSettings, digestOf, filesWith, putSecret, trustingChat } from '../settings/support.ts';
import { expectScreen, openPage, PHONE, screenshot, typeLine, withBrowserAndDocker } from '../support/browser.ts';
import { withBusybox } from '../support/busybox.ts';
import { ClaudeServer } from '../support/claude.ts';
import { missingCluster, openNamespace, SERVER_IMAGE } from '../support/cluster.ts';
import { docker, missingEngine, needing, SANDBOX_IMAGE } from '../support/needs.ts';
import { signInAs, startProvider } from '../support/oidc.ts';
import { freePort, newServer, startServer } from '../support/server.ts';
import { PlainClient, V1Client } from '../support/terminal-clients.ts';
import { button, chooseFromMenu, expectText } from '../web/support.ts';

const CANARY = randomBytes(12).toString('hex');
const profiles = { shell: { command: ['sh'] } };

/** 100 secrets of almost 128 KiB together. The first has a name that a script might use. */
const FULL = Object.entries({
  nl: CANARY,
  ...Object.fromEntries(['A', 'B', 'C'].map((name) => [name, `${CANARY}'"\\\n`.padEnd(32 * 1024, 'x')])),
  ...Object.fromEntries(Array.from({ length: 96 }, (_, index) => [`S${index}`, `${index}\n`.padEnd(330, 'y')])),
});

async function expectAllToArrive(server, terminals: (() => V1Client | PlainClient)[]) {
  for (const [name, value] of FULL) await putSecret(server, name, value);
  await changeSettings(server, { gitName: 'Zoë', browserTimeZone: 'Asia/Tokyo' });
  const report = 'printenv nl A B C $(seq -f S%g 0 95) | sha256sum; git config user.name; date +%z';
  const digest = digestOf(FULL.map(([, value]) => value).join('\n'));
  for (const open of terminals) expect.soft(await open().run(report), `${open}`).toBe(`${digest}  -\nZoë\n+0900`);
  expect([server.log.includes(CANARY), filesWith(CANARY, server.dataDir)]).toEqual([false, '']);
}

needing(missingEngine)('on Docker', () => {
  test.each([true, false])('as many secrets as are allowed arrive whole; supervisor: %s', async (supervisor) => {
    const server = await startServer({ logLevel: 'debug', profiles, sandbox: { driver: 'docker', supervisor } });
    await expectAllToArrive(server, [
      () => new V1Client(server),
      () => new V1Client(server, { persist: '1' }),
      () => new PlainClient(server, {}, [500, 24]),
    ]);
    const container = server.containerOf();
    expect(docker('inspect', container) + docker('top', container, '-o', 'pid,args', '-ww')).not.toContain(CANARY);
  });
});

needing(missingEngine)('with Claude Code', () => {
  const server = new ClaudeServer();
  beforeAll(() => server.start());
  afterAll(() => server.dispose());

  test("a chat's next message has a changed secret, also after a restart, but no background command is ended", async () => {
    let chat = trustingChat(server);
    const chatId = await chat.create();
    const ask = async () => /<(\d+) (\w*)>/.exec((await chat.say(chatId, 'mock:bash echo "<$PPID $TOKEN>"')).text);
    const [, first] = await ask();
    await putSecret(server, 'TOKEN', 'one');
    await server.stop();
    await server.start();
    chat = trustingChat(server);
    const [, second, value] = await ask();
    expect([value, second === first]).toEqual(['one', false]);

    await chat.say(chatId, 'mock:tool Bash {"command":"sleep 602","run_in_background":true}');
    await putSecret(server, 'TOKEN', 'two');
    expect((await ask()).slice(1)).toEqual([second, 'one']);
    expect(chat.all('message.added').map(({ message }) => message.text)).toContainEqual(
      expect.stringContaining('once its background commands have ended'),
    );
    await chat.call('chat.delete', { chatId });
  });
});

needing(missingCluster)('on Kubernetes', () => {
  test.each([true, false])('they arrive, and are not in the Pod; supervisor: %s', async (supervisor) => {
    const namespace = await openNamespace();
    onTestFinished(() => namespace.close());
    const sandbox = namespace.settings({ image: SANDBOX_IMAGE, supervisor, supervisorImage: SERVER_IMAGE });
    const server = await startServer({ logLevel: 'debug', profiles, sandbox });
    await expectAllToArrive(server, [() => new V1Client(server), () => new PlainClient(server, {}, [500, 24])]);
    const record = await namespace.kubectl('get', 'pods,secrets,configmaps,events', '-o', 'json');
    expect([record.includes(server.containerOf()), record.includes(CANARY)]).toEqual([true, false]);
    const { publicKey } = (await server.api('POST /api/ssh-key')).body;
    // The next Pod's volume is given to the group anew, and ssh refuses a key that the group can read.
    await server.api('POST /api/sandbox/stop');
    expect(await new V1Client(server, { cols: 500 }).run('ssh-keygen -y -f ~/.ssh/id_ed25519')).toBe(publicKey);
  });
});

withBusybox('an image with no git, time zones or ssh', (image) => {
  test('has the right time, and says what it lacks for a key', async () => {
    const server = await startServer({ profiles, sandbox: { driver: 'docker', image } });
    const offsets = { 'Asia/Kathmandu': '+0545', 'America/Lima': '-0500', UTC: '+0000' };
    for (const [browserTimeZone, offset] of Object.entries(offsets)) {
      await changeSettings(server, { browserTimeZone, gitName: 'Ada' });
      expect(await new V1Client(server).run('date +%z')).toBe(offset);
    }
    const { status, body } = await server.api('POST /api/ssh-key');
    expect([status, body.message]).toEqual([424, expect.stringContaining('openssh-client')]);
    expect(server.log).not.toContain('could not give git');
  });
});

withBrowserAndDocker('in the page', () => {
  test('a commit is by whoever signed in, and neither a lost link nor a lost key loses anything', async () => {
    const port = await freePort();
    const provider = await startProvider(port, {
      ada: { name: 'Ada Lovelace', email: 'ada@example.com', email_verified: true },
    });
    onTestFinished(() => void provider.close());
    const auth = { oidc: { ...provider.settings, domains: ['example.com'] } };
    const server = newServer({ auth, profiles, sandbox: { driver: 'docker' } });
    server.env.SANDTERM_SECRETS_KEY = 'the first key, which is made up for this test';
    await server.start(['--port', `${port}`]);
    const { page } = await signInAs('ada', await openPage(server.url, { ...PHONE, timezoneId: 'America/Lima' }));
    await expectScreen(page).toContain('$');
    await typeLine(page, 'git init -q && git commit -qm x --allow-empty && git --no-pager log --format="%an %ae%n%ai"');
    await expectScreen(page).toMatch(/Ada Lovelace ada@example.com\n.* -0500/);

    await chooseFromMenu(page, 'Settings');
    expect(await page.getByLabel('Git name').inputValue()).toBe('Ada Lovelace');
    await page.getByLabel('Name', { exact: true }).fill('GH_TOKEN');
    await page.getByLabel('Value').fill('made-up');
    await page.context().setOffline(true);
    await button(page, 'Add secret').click();
    await page.getByRole('region', { name: 'Secrets' }).getByRole('alert').waitFor();
    await screenshot(page, 'settings-offline');
    await page.context().setOffline(false);
    await button(page, 'Add secret').dblclick();
    await button(page, 'Delete GH_TOKEN').waitFor();

    const restartWith = async (key: string) => {
      await server.stop();
      server.env.SANDTERM_SECRETS_KEY = key;
      await server.start();
    };
    const right = server.env.SANDTERM_SECRETS_KEY;
    const secrets = page.getByRole('region', { name: 'Secrets' });
    await restartWith('another key, which is as made up as the first');
    await expectText(secrets).toContain('lacks the key');
    await screenshot(page, 'settings-wrong-key');
    await restartWith(right);
    await expectText(secrets).not.toContain('lacks the key');
  });
});
