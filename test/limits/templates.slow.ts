// Templates across other features and accidents: another image, sudo, restarts, a lost network, and Kubernetes.
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { expectScreen, openPage, PHONE, screenshot, withBrowserAndDocker } from '../support/browser.ts';
import { withBusybox } from '../support/busybox.ts';
import { missingCluster, openNamespace } from '../support/cluster.ts';
import { needing, SANDBOX_IMAGE } from '../support/needs.ts';
import { newServer, startServer, TestServer } from '../support/server.ts';
import { PlainClient, V1Client } from '../support/terminal-clients.ts';
import { button, chooseFromMenu, expectStatus, expectText } from '../web/support.ts';

const shell = (name: string) => ({ [name]: { command: ['sh'], env: { PS1: `${name}$ ` } } });
const choose = (server: TestServer, name: string) => server.api('PUT /api/templates/current', { body: { name } });
const current = async (server: TestServer) => (await server.api('GET /api/templates')).body.current;

/** Returns once the switch is waiting for a program that ignores the hang-up. */
async function beginSwitch(server: TestServer, name: string) {
  const stubborn = new V1Client(server);
  stubborn.type(`trap '' HUP TERM; echo deaf$((1 + 1)); sleep 999\r`);
  await stubborn.sees('deaf2');
  const terminal = await stubborn.id();
  const done = choose(server, name).catch(() => undefined);
  await expect.poll(async () => (await server.api('GET /api/sandbox')).body.state).toBe('stopping');
  return { terminal, done };
}

withBusybox('templates on Docker', (image) => {
  const server = new TestServer({
    sandbox: { driver: 'docker', network: 'gateway', env: { KIND: 'plain' } },
    gateway: { apiKey: 'made-up', upstream: 'http://127.0.0.1:1', port: 0 },
    profiles: shell('plain'),
    templates: {
      tiny: { image, cpus: 0.5, pids: 64, env: { KIND: 'tiny' }, profiles: shell('tiny') },
      root: { sudo: true, env: { KIND: 'root' } },
      offline: { network: 'none' },
      broken: { image: 'localhost:1/no-such-image', groups: ['research'], users: ['owner'] },
    },
  });
  beforeAll(() => server.start().then(() => {}));
  afterAll(() => server.dispose());

  test('files and secrets follow the user to another image and back, and sudo does not', async () => {
    await server.api('PUT /api/secrets/TOKEN', { body: { value: 'secret' } });
    await choose(server, 'root');
    expect(await new V1Client(server).run('echo work >file; echo home >~/file; sudo id -u')).toBe('0');
    await choose(server, 'tiny');
    const tiny = new PlainClient(server);
    await tiny.sees('tiny$');
    expect(await tiny.run('echo $KIND $TOKEN $(cat file ~/file; command -v node)')).toBe('tiny secret work home');
    await choose(server, 'default');
    const plain = new V1Client(server);
    expect(await plain.run('sudo -n true 2>&- || echo $KIND $(cat file ~/file)')).toBe('plain work home');
  });

  test("a template with no network closes the gateway, even to the user's earlier token", async () => {
    await choose(server, 'default');
    const ask = `curl -s -H "authorization: Bearer $(cat token)" -d {} $(cat url)/v1/messages`;
    await new V1Client(server).run('echo $ANTHROPIC_AUTH_TOKEN >token; echo $ANTHROPIC_BASE_URL >url');
    await choose(server, 'offline');
    expect(await new V1Client(server).run(ask)).toContain('Your template has no network');
  });

  test('a template that cannot start says why, and the user can leave it', async () => {
    await choose(server, 'broken');
    expect((await new V1Client(server).closed).reason).toContain('no-such-image');
    await choose(server, 'default');
    expect(await new V1Client(server).run('echo $KIND')).toBe('plain');
  });

  test("during a switch, a reattach sees the end, and a new terminal never runs the old template's profile", async () => {
    await choose(server, 'default');
    const { terminal, done } = await beginSwitch(server, 'tiny');
    const [again, late, latePlain] = [
      new V1Client(server, { terminal }),
      new V1Client(server),
      new PlainClient(server),
    ];
    await done;
    expect((await again.frame('exit')).message).toContain('You switched to the template "tiny"');
    for (const { closed } of [late, latePlain]) expect((await closed).reason).toContain('Your profiles changed');
  });

  test('a terminal that is opened during a switch waits for it, if both templates have its profile', async () => {
    await choose(server, 'default');
    await beginSwitch(server, 'root');
    expect(await new V1Client(server).run('echo $KIND')).toBe('root');
  });

  test.each(['SIGTERM', 'SIGKILL'])('after a %s during a switch, the user has one whole template', async (signal) => {
    await choose(server, 'root');
    const { done } = await beginSwitch(server, 'default');
    await server.stop(signal);
    const reply = await done;
    await server.start();
    const name = await current(server);
    if (reply?.status === 200) expect(name).toBe('default');
    const has = await new V1Client(server).run('echo $KIND $(sudo -n id -u 2>&-)');
    expect(has).toBe({ root: 'root 0', default: 'plain' }[name]);
    expect(server.log).not.toMatch(/"level":50|database connection/);
  });

  test("a template's setup and disk limit come and go with it, and a switch ends a setup that hangs", async () => {
    const own = await startServer({
      sandbox: { driver: 'docker', setup: ['sh', '-c', 'echo default >/tmp/set-up'] },
      profiles: shell('plain'),
      templates: { hangs: { setup: ['sleep', '999'] }, small: { setup: [true], disk: '10m' } },
    });
    await choose(own, 'hangs');
    const waiting = new V1Client(own);
    await expect.poll(async () => (await own.api('GET /api/setup')).body.jobs).toMatchObject([{ state: 'running' }]);
    await choose(own, 'default');
    expect((await waiting.closed).reason).toMatch(/switched|stopped/);
    expect(await new V1Client(own).run('head -c 20000000 /dev/urandom >big; cat /tmp/set-up')).toBe('default');

    const disk = async () => (await own.api('GET /api/sandbox/disk')).body.state;
    await choose(own, 'small');
    expect(await new V1Client(own).run('ls big /tmp/set-up 2>&-')).toBe('big');
    await expect.poll(disk).toBe('held');
    await choose(own, 'default');
    await expect.poll(disk).toBe('ok');
    expect(await new V1Client(own).run('echo more >file; cat file /tmp/set-up | xargs')).toBe('more default');
  });

  test('doctor tries each template', async () => {
    const { stdout, code } = await server.cli('doctor');
    expect(stdout).toMatch(new RegExp(`template tiny, image.*${image}`));
    expect(stdout).toMatch(/template broken, groups.*No way of signing in gives groups/);
    expect(stdout).toMatch(/template broken, image.*no-such-image/);
    expect(stdout).toContain('set templates.broken.image');
    expect(code).toBe(1);
  });

  test('a reload refuses a template that cannot be enforced, and changes nothing', async () => {
    const local = await startServer({ templates: { other: { env: { KIND: 'other' } } } });
    await choose(local, 'other');
    const terminal = new V1Client(local);
    local.configure({ templates: { other: { memory: '1g' } } });
    expect((await local.cli('reload')).stderr).toContain('templates.other: The local driver cannot enforce memory');
    expect(await terminal.run('echo $KIND')).toBe('other');
  });
});

withBrowserAndDocker('templates in the page', () => {
  test('a switch says so when offline, outlasts a reload of the page, and shows to the admin', async () => {
    const review = { network: 'allowlist', egress: { allow: ['example.com'] }, profiles: shell('review') };
    const server = await startServer({
      sandbox: { driver: 'docker' },
      profiles: shell('plain'),
      templates: { review },
    });
    const page = await openPage(server.link);
    await expectScreen(page).toMatch(/^plain\$/m);
    const pick = async (name: RegExp) => {
      await chooseFromMenu(page, 'Switch template');
      await page.getByRole('radio', { name }).check();
    };
    await pick(/^review/);
    await page.context().setOffline(true);
    await button(page, 'Switch').click();
    await expectText(page.getByRole('dialog').getByRole('alert')).toMatch(/server/);
    await page.context().setOffline(false);

    const sent = page.waitForRequest('**/api/templates/current');
    await button(page, 'Switch').click();
    await sent;
    await expect.poll(async () => (await server.api('GET /api/sandbox')).body.state).not.toBe('running');
    await page.reload();
    await expectStatus(page).toMatch(/Template: review/);
    await button(page, /^Start again/).click();
    await expectText(page.locator('body')).toMatch(/The profiles are: review/);
    await screenshot(page, 'templates-old-tab');

    await chooseFromMenu(page, 'Admin');
    await expectText(page.getByRole('table', { name: 'Users' })).toMatch(/Template.*review/s);
    await screenshot(page, 'templates-admin');
    await page.setViewportSize(PHONE.viewport);
    await screenshot(page, 'templates-admin-phone');
    await page.getByRole('tab', { name: 'Network' }).click();
    await expectText(page.getByRole('tabpanel')).toMatch(/example.com.*For the template review/s);
  });
});

needing(missingCluster)('templates on Kubernetes', () => {
  test('a switch makes another Pod on the same claim, and a loss deletes it', { timeout: 300_000 }, async () => {
    const namespace = await openNamespace();
    onTestFinished(namespace.close);
    const config = { sandbox: namespace.settings({ memory: '100m' }), profiles: shell('plain') };
    const large = {
      image: SANDBOX_IMAGE,
      memory: '200m',
      network: 'none',
      kubernetes: { nodeSelector: { 'kubernetes.io/os': 'linux' } },
    };
    const server = await newServer({ ...config, templates: { large } }).start();
    const pods = async () => JSON.parse(await namespace.kubectl('get', 'pods', '-o', 'json')).items;
    const open = async () => {
      const client = new V1Client(server);
      await expect.poll(() => client.text, { timeout: 120_000 }).toContain('plain$');
      return client;
    };
    await (await open()).run('echo work >file; echo home >~/file');

    await choose(server, 'large');
    const after = await open();
    expect(await after.run('echo $(cat file ~/file; node -p 1+1)')).toBe('work home 2');
    const [{ metadata, spec }] = await pods();
    expect(metadata.labels['sandterm.network']).toBe('none');
    expect(spec.nodeSelector).toEqual(large.kubernetes.nodeSelector);
    expect(spec.containers[0].resources.limits.memory).toMatch(/^(200Mi|209715200)$/);

    server.configure(config);
    await server.cli('reload');
    expect((await after.frame('exit')).message).toContain('no longer offered');
    await expect.poll(pods).toEqual([]);
    expect(await (await open()).run('echo $(cat file ~/file; command -v node)')).toBe('work home');
  });
});
