// Web Push over time: leaving a page, restarts, retries and limits, and a direct connection to a public address.
import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { MAX_PUSHES_PER_MINUTE } from '../../server/push/sender.ts';
import { MAX_SUBSCRIPTIONS_PER_USER } from '../../server/push/subscriptions.ts';
import { PUBLIC_ADDRESS } from '../push/service.ts';
import { PushingServer } from '../push/support.ts';
import { accessibilityFaults, LAPTOP, PHONE, screenshot, withBrowserAndDocker } from '../support/browser.ts';
import { missingProgram, needing, withDocker } from '../support/needs.ts';
import { finishing, openChat, say } from '../web/chat-support.ts';
import { chooseFromMenu, expectText, openShell, SHELL } from '../web/support.ts';

const [WAITS, FINISHED] = ['Claude is waiting for you', 'Claude has finished'];
const TESTED = 'Notifications work on this device';

async function newServer(config = {}) {
  const server = new PushingServer({ profiles: { shell: SHELL }, ...config });
  onTestFinished(() => server.dispose());
  await server.service.serve(server);
  return server;
}

async function setUp(options = {}) {
  const server = await (await newServer()).start();
  const [device, client] = [await server.subscribe(options), server.chat()];
  const expectTitles = () => expect.poll(() => device.messages().map(({ title }) => title));
  return { server, device, client, expectTitles, chatId: await client.create() };
}

withDocker('when a user is called', () => {
  test('a page that was left untouched, or whose link went silent, does not hold back an ending', async () => {
    const { server, client, chatId, expectTitles } = await setUp();
    await client.say(chatId, 'mock:say warm');
    await expectTitles().toEqual([FINISHED]);
    const page = await server.page();
    await page.report(true, 115_000);
    await client.say(chatId, 'mock:say to an empty chair');
    await expectTitles().toEqual([FINISHED, FINISHED]);
    await page.report(true);
    const silentSince = Date.now();
    await client.say(chatId, 'mock:say down a dead link');
    await expectTitles().toEqual([FINISHED, FINISHED, FINISHED]);
    expect(Date.now() - silentSince).toBeGreaterThan(9000);
  });

  test('two chats that end while a link is dying each call', async () => {
    const { server, device, client, chatId } = await setUp();
    const [chatIds, page] = [[chatId, await client.create()], await server.page()];
    const untouched = setInterval(() => page.report(true, 100_000), 1000);
    await page.report(true, 100_000);
    for (const id of chatIds) await client.say(id, 'mock:say unseen');
    clearInterval(untouched);
    await expect
      .poll(() =>
        device
          .messages()
          .map(({ chatId }) => chatId)
          .sort(),
      )
      .toEqual(chatIds.sort());
  });

  test('a request calls once, over glances and a restart, and its run calls when it ends', async () => {
    const { server, client, chatId, expectTitles } = await setUp();
    const { requestId } = await client.prompt(chatId, 'mock:bash touch a');
    await expectTitles().toEqual([WAITS]);
    const page = await server.page();
    await page.report(true);
    await page.report(false);
    await sleep(4000);
    await server.stop('SIGKILL');
    await server.start();
    await sleep(7000);
    await server.chat().call('permission.respond', { requestId, allow: true });
    await expectTitles().toEqual([WAITS, FINISHED]);
  });

  test('a queue calls at its end; a failure calls; a deleted chat and a sandbox that its user stops do not', async () => {
    const { server, device, client, chatId, expectTitles } = await setUp({ showsText: true });
    await client.call('message.send', { chatId, text: 'mock:slow 5 200' });
    await client.call('message.send', { chatId, text: `mock:say ${'😀"'.repeat(3000)}` });
    await expectTitles().toEqual([FINISHED]);
    expect(device.messages()[0].body).toBe(`mock:slow 5 200\n${'😀"'.repeat(120)}…`);

    const doomed = await client.create();
    for (const id of [doomed, chatId]) await client.call('message.send', { chatId: id, text: 'mock:slow 1000 200' });
    await client.next('stream.text', { chatId: doomed });
    await client.call('chat.delete', { chatId: doomed });
    await server.api('POST /api/sandbox/stop');
    await client.next('run.finished', { chatId, status: 'interrupted' });
    await client.call('message.send', { chatId, text: 'mock:status 400' });
    await expectTitles().toEqual([FINISHED, 'Claude ran into an error']);
    expect(device.messages()[1].body).toContain('400');
  });

  test('a busy service is tried again, a silent one is given 10 s, and neither holds up another device', async () => {
    const { server, device, client, chatId, expectTitles } = await setUp();
    const silent = await server.subscribe();
    silent.answers.push(0, 0, 0);
    device.answers.push(503);
    const testing = silent.test();
    await client.say(chatId, 'mock:say done');
    await expectTitles().toEqual([FINISHED, FINISHED]);
    expect((await testing).body.message).toBe('The server cannot reach push.test: it did not answer in time.');
    expect(await server.stop()).toBe(0);
  });

  test('limits, a proxy that refuses addresses, a damaged key, and push.enabled', async () => {
    const { server, device } = await setUp();
    let newest;
    for (let n = 0; n < MAX_SUBSCRIPTIONS_PER_USER; n++) newest = await server.subscribe();
    expect((await device.test()).status).toBe(404);

    server.service.proxyStatus = 403;
    expect((await newest.test()).body.message).toContain('own proxy answered with HTTP 403');
    expect(server.service.askedOfProxy).toEqual([`[${PUBLIC_ADDRESS}]:443`]);
    server.service.proxyStatus = 200;
    for (let n = 1; n < MAX_PUSHES_PER_MINUTE; n++) expect((await newest.test()).status).toBe(204);
    expect((await newest.test()).status).toBe(429);
    expect((await (await server.subscribe({ token: await server.addUser('ann') })).test()).status).toBe(204);

    writeFileSync(join(server.dataDir, 'push-key'), 'oops');
    expect((await server.api('GET /api/push')).body.message).toContain('push-key in its data folder: it is damaged');
    server.configure({ ...server.config, sandbox: { driver: 'docker' }, push: { enabled: false } });
    await server.cli('reload');
    for (const reply of [await server.api('GET /api/push'), await newest.test()]) expect(reply.status).toBe(403);
  });
});

withBrowserAndDocker('in Chromium', () => {
  test('a page on show keeps other devices quiet, over a reload too, and its closing lets a request call', async () => {
    const { server, device, expectTitles } = await setUp();
    const page = await openChat(server.link);
    await finishing(page, () => say(page, 'mock:say seen'));
    await say(page, 'mock:bash touch a');
    await page.getByRole('button', { name: 'Deny' }).waitFor();
    await page.reload();
    await sleep(12_000);
    await device.test();
    await expectTitles().toEqual([TESTED]);
    await page.close();
    await expectTitles().toEqual([TESTED, WAITS]);
  });

  test('Settings says what stands in the way', async () => {
    const server = await (await newServer()).start();
    const iPhone = { ...PHONE, viewport: { width: 390, height: 844 }, userAgent: 'Mozilla/5.0 (iPhone) Safari/604.1' };
    const laptop = { ...LAPTOP, viewport: { width: 1280, height: 800 } };
    for (const [name, device, change, advice] of [
      ['blocked', laptop, () => {}, 'Notifications are blocked'],
      ['iphone', iPhone, () => delete window.PushManager, 'Add to Home Screen'],
      ['http', laptop, () => Object.defineProperty(window, 'isSecureContext', { value: false }), 'only over HTTPS'],
    ]) {
      const page = await openShell(server.link, device);
      await page.evaluate(change);
      await chooseFromMenu(page, 'Settings');
      await expectText(page.getByRole('region', { name: 'Notifications' })).toContain(advice);
      await screenshot(page, `push-${name}`);
      expect(await accessibilityFaults(page)).toEqual([]);
    }
  });
});

needing(missingProgram('unshare') || missingProgram('ip'))('in a network of its own', () => {
  test('with no proxy, a push goes to the address that was checked, and to none that the name has later', async () => {
    const script =
      'ip link set lo up && ip route add local "$1" dev lo && exec "$0" --import tsx test/push/direct.ts "$1"';
    const args = ['--net', '--map-root-user', 'sh', '-c', script, process.execPath, '1.2.3.4'];
    const { stdout } = await promisify(execFile)('unshare', args);
    expect(JSON.parse(stdout)).toEqual({ statuses: [204, 424], reached: ['1.2.3.4'], titles: [TESTED] });
  });
});
