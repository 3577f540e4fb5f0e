// Switching templates and losing them, with real containers, Claude Code, an OpenID provider and a browser.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import {
  accessibilityFaults,
  expectScreen,
  openPage,
  PHONE,
  screenshot,
  withBrowserAndDocker,
} from '../support/browser.ts';
import { ChatClient } from '../support/chat-client.ts';
import { startMockApi } from '../support/claude.ts';
import { docker } from '../support/needs.ts';
import { signInAs, startProvider } from '../support/oidc.ts';
import { freePort, TestServer } from '../support/server.ts';
import { V1Client } from '../support/terminal-clients.ts';
import { button, chooseFromMenu, expectStatus, expectText } from '../web/support.ts';

const shell = (name: string) => ({ [name]: { command: ['bash', '--norc'], env: { PS1: `${name}$ ` } } });
const ACCOUNTS = { ada: { email: 'Ada@Example.com', email_verified: true, groups: ['research'] } };

withBrowserAndDocker('templates', () => {
  let [server, api, provider, templates] = [];
  const configure = () =>
    server.configure({
      sandbox: { driver: 'docker', network: 'gateway', env: { KIND: 'plain', SHARED: 'shared' } },
      gateway: { apiKey: 'made-up', upstream: api.url, port: 0 },
      profiles: shell('plain'),
      trustedProxies: ['127.0.0.1'],
      auth: {
        oidc: { ...provider.settings, domains: ['example.com'] },
        header: { name: 'X-User', groupsHeader: 'X-Groups' },
      },
      templates,
    });
  const choose = (name: string, options = {}) =>
    server.api('PUT /api/templates/current', { body: { name }, ...options });
  const me = async (options = {}) => (await server.api('GET /api/me', options)).body;
  const audited = async (search: string) => (await server.api(`GET /api/admin/audit?search=${search}`)).body.entries;
  const inspect = (field: string, userId?: string) =>
    docker('inspect', '-f', `{{${field}}}`, server.containerOf(userId));

  beforeAll(async () => {
    server = new TestServer();
    server.port = await freePort();
    [api, provider] = [await startMockApi('127.0.0.2'), await startProvider(server.port, ACCOUNTS)];
    const data = join(server.root, 'datasets');
    mkdirSync(data);
    writeFileSync(join(data, 'rows'), 'rows');
    templates = {
      large: {
        description: 'For training runs, with the shared data sets.',
        users: ['owner'],
        groups: ['research'],
        memory: '3g',
        network: 'allowlist',
        egress: { allow: [api.url] },
        mounts: [{ source: data, target: '/data', readOnly: true }],
        env: { KIND: 'large' },
        profiles: shell('lab'),
      },
      offline: { users: ['owner', 'ada@example.com'], network: 'none' },
    };
    configure();
    await server.start();
  });
  afterAll(async () => {
    await server.dispose();
    api.close();
    provider.close();
  });

  test("a switch ends a chat's run, keeps the files, and brings the template's every setting", async () => {
    const before = new V1Client(server);
    await before.run('echo work >file; echo home >~/file');
    const chat = new ChatClient(server);
    const chatId = await chat.create();
    await chat.call('message.send', { chatId, text: 'mock:slow 1000 200' });
    await chat.next('stream.text', { chatId });

    const replies = await Promise.all([choose('large'), choose('large')]);
    expect(replies.map(({ body }) => body.current)).toEqual(['large', 'large']);
    expect(await audited('template.switch')).toMatchObject([
      { actor: 'owner', detail: { from: 'default', to: 'large' } },
    ]);
    expect((await before.frame('exit')).message).toContain('You switched to the template "large"');
    expect(await chat.finished(chatId)).toMatchObject({ status: 'interrupted', errorCode: 'SANDBOX_STOPPED' });

    const after = new V1Client(server);
    expect(await after.run('echo $KIND $SHARED $(cat file ~/file /data/rows)')).toBe('large shared work home rows');
    expect(inspect('.HostConfig.Memory')).toBe(`${3 * 2 ** 30}`);
    const status = (url: string) => after.run(`curl -so /dev/null -w '%{http_code}' ${url}`);
    expect([await status(`${api.url}/none`), await status('http://127.0.0.2:1')]).toEqual(['404', '403']);
    expect((await server.api('GET /api/egress')).body.allow).toEqual([new URL(api.url).host]);
    expect((await me()).profiles).toEqual([{ name: 'lab', persist: false }]);
    expect((await new V1Client(server, { profile: 'plain' }).closed).reason).toContain('The profiles are: lab');
    expect((await chat.say(chatId, 'mock:say carried on')).text).toBe('carried on');
    chat.close();
  });

  test('a template outlasts a restart and follows a reload, and removing it stops its sandbox, even between runs', async () => {
    await choose('large');
    const first = new V1Client(server);
    const [terminal, pid] = [await first.id(), await first.run('echo work >file; echo $$')];
    await server.stop();
    // As `sandterm chat` does in a folder that lacks the config.
    const { HelperServer } = await import('../../dist/server/index.js');
    const config = join(server.root, 'other.yaml');
    writeFileSync(config, '{ port: 0, logLevel: error, sandbox: { driver: local } }');
    const apart = new HelperServer({ dataDir: server.dataDir, env: {}, config, remember: false });
    await apart.start();
    await apart.stop();
    await server.start();
    expect((await me()).templates.current).toBe('large');
    const again = new V1Client(server, { terminal });
    expect(await again.run('echo $$')).toBe(pid);

    Object.assign(templates.large, { memory: '4g', egress: { allow: [] } });
    configure();
    expect((await server.cli('reload')).stdout).toMatch(
      /Applied: templates.large.egress\n.*start: templates.large.memory/,
    );
    expect(await again.run(`curl -so /dev/null -w '%{http_code}' ${api.url}`)).toBe('403');
    expect((await server.api('GET /api/sandbox')).body.outdated).toEqual(['config']);

    await server.stop();
    templates.large.users = [];
    configure();
    await server.start();
    await expect
      .poll(() => audited('template.withdraw'))
      .toMatchObject([{ detail: { template: 'large', user: 'owner' } }]);
    expect(inspect('.State.Running')).toBe('false');
    expect((await me()).templates).toMatchObject({ current: 'default', lost: 'large' });

    await choose('offline');
    const offline = new V1Client(server);
    expect(await offline.run('echo $KIND $ANTHROPIC_AUTH_TOKEN $(cat file /data/rows 2>&-)')).toBe('plain work');
    const kept = templates;
    templates = { large: kept.large };
    configure();
    expect((await server.cli('reload')).stdout).toContain('back on the default: 1');
    expect((await offline.frame('exit')).message).toContain('"offline" is no longer offered to you');
    await server.api('DELETE /api/templates/lost');
    expect(await me()).not.toHaveProperty('templates');
    templates = kept;
    configure();
    await server.cli('reload');
  });

  test("only the name of one's own template is taken, and a proxy's groups count at each request", async () => {
    const bob = (groups: string) => ({
      token: null,
      headers: { 'x-user': 'bob', 'x-groups': groups, origin: server.url },
    });
    expect(await me(bob('sales'))).not.toHaveProperty('templates');
    for (const name of ['large', 'constructor', '']) {
      expect((await choose(name, bob('sales'))).body.message).toBe(
        `You have no template "${name}". Yours are: default.`,
      );
    }
    expect((await choose('', { body: { name: 'offline', memory: '64g' } })).status).toBe(400);
    expect((await choose('large', bob('sales, research'))).body.current).toBe('large');
    expect(JSON.stringify(await me(bob('research')))).not.toMatch(/KIND|datasets|owner/);
    expect((await me(bob('sales'))).templates).toMatchObject({ current: 'default', lost: 'large' });
  });

  test('the page warns and switches, a second device follows, and a sign-in without the group takes it away', async () => {
    const { page, me: ada } = await signInAs('ada', await openPage(server.url));
    await expectScreen(page).toMatch(/^plain\$/m);
    const phone = await openPage(server.url, { ...PHONE, storageState: await page.context().storageState() });
    await chooseFromMenu(phone, 'Switch template');
    await page.getByTitle('Switch template').click();
    await page.getByRole('radio', { name: /^large/ }).check();
    await expectText(page.getByRole('dialog')).toMatch(/offline.*Switching ends 1 terminal.*are kept.*can be lost/s);
    expect(await accessibilityFaults(page)).toEqual([]);
    await screenshot(page, 'templates');
    await button(page, 'Switch').dblclick();
    await expectScreen(page).toMatch(/^lab\$/m);
    await expectStatus(page).toMatch(/Template: large.*Allow-list/);
    await expectText(phone.getByRole('dialog')).toMatch(/large in use/);
    await screenshot(phone, 'templates-phone');
    const { users } = (await server.api('GET /api/admin/users')).body;
    expect(users.find(({ id }) => id === ada.id)).toMatchObject({ template: 'large', terminals: 1 });

    ACCOUNTS.ada.groups = [];
    await signInAs('ada', await openPage(server.url));
    const news = (where) => where.locator('.notice', { hasText: '"large" is no longer offered to you' });
    await news(phone).waitFor();
    await expectStatus(page).toMatch(/Template: default(?!.*Allow-list)/);
    await expect.poll(() => inspect('.State.Running', ada.id)).toBe('false');
    await screenshot(page, 'templates-lost');
    await news(page).getByRole('button', { name: 'Dismiss' }).click();
    await news(phone).waitFor({ state: 'detached' });
  });
});
