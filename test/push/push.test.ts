// Web Push, from a run of the real Claude Code to a device that decrypts it.
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { withDocker } from '../support/needs.ts';
import { PUBLIC_ADDRESS } from './service.ts';
import { sharedPushingServer } from './support.ts';

withDocker('Web Push', () => {
  const server = sharedPushingServer(
    { logLevel: 'debug' },
    { 'inside.test': ['127.0.0.1'], 'direct.test': ['127.0.0.1'] },
  );
  const { service } = server;
  const addUser = async (name) => (await server.api('POST /api/admin/users', { body: { name } })).body;
  async function signIn(token, headers = {}) {
    const reply = await server.api('POST /api/session', { token, headers });
    return { token: null, headers: { cookie: reply.headers.get('set-cookie').split(';')[0], origin: server.url } };
  }

  test('a chat that waits or finishes calls its user, with text only where they chose it, unless they look', async () => {
    const [plain, wordy] = [await server.subscribe(), await server.subscribe({ showsText: true })];
    const stranger = await server.subscribe(await addUser('stranger'));
    const client = server.chat();
    const chatId = await client.create({ title: 'Pelicans' });
    const [waits, finished] = ['is waiting for you', 'has finished'].map((news) => ({
      title: `Claude ${news}`,
      chatId,
    }));

    await client.prompt(chatId, 'mock:bash touch nest');
    await plain.expectMessages().toEqual([waits]);
    await wordy.expectMessages().toEqual([{ ...waits, body: 'Pelicans\nBash: touch nest' }]);
    await client.call('run.stop', { chatId });
    await client.finished(chatId);
    await client.say(chatId, 'mock:say All done');
    await plain.expectMessages().toEqual([waits, finished]);
    await wordy.expectMessages().toContainEqual({ ...finished, body: 'Pelicans\nAll done' });
    expect(plain.pushes[0].headers).toMatchObject({ 'content-encoding': 'aes128gcm', urgency: 'high', ttl: '43200' });
    expect(new Set(service.askedOfProxy)).toEqual(new Set([`[${PUBLIC_ADDRESS}]:443`]));

    // What ends before their eyes is never sent. What still waits when their link dies is.
    const page = await server.page();
    const looking = setInterval(() => page.report(true), 1000);
    await page.report(true);
    await client.say(chatId, 'mock:say Seen');
    await client.prompt(chatId, 'mock:bash touch egg');
    clearInterval(looking);
    await page.report(true);
    await plain.test();
    const tested = { title: 'Notifications work on this device' };
    expect(plain.messages()).toEqual([waits, finished, tested]);
    page.socket.terminate();
    await plain.expectMessages().toEqual([waits, finished, tested, waits]);
    expect(stranger.messages()).toEqual([]);

    const keyFile = join(server.dataDir, 'push-key');
    expect(statSync(keyFile).mode & 0o777).toBe(0o600);
    expect(server.log).not.toContain(readFileSync(keyFile, 'utf8').trim());
  });

  test('nothing goes to a name that is not public, by a redirect, or to a service with the wrong certificate', async () => {
    const [pathsBefore, askedBefore] = [service.paths.length, service.askedOfProxy.length];
    // The first two lead to the test's own service, on loopback. The proxy could look the last one up, but is not asked.
    for (const host of ['inside.test', 'direct.test', 'unknown.test']) {
      const device = await server.subscribe({ origin: `https://${host}:${service.port}` });
      expect((await device.test()).body.message).toBe(`The server finds no public address for ${host}.`);
    }
    expect(service.askedOfProxy.slice(askedBefore)).toEqual([]);
    const misnamed = await server.subscribe({ origin: `https://[${PUBLIC_ADDRESS}]` });
    expect((await misnamed.test()).body.message).toContain('ERR_TLS_CERT_ALTNAME_INVALID');
    expect(service.paths.slice(pathsBefore)).toEqual([]);

    const device = await server.subscribe();
    device.answers.push(307);
    expect((await device.test()).body.message).toBe('push.test refused the push with HTTP 307.');
    expect(service.paths).not.toContain('/moved');
    const { subscription } = device;
    for (const change of [
      { endpoint: `https://127.0.0.1:${service.port}/` },
      { endpoint: 'http://push.test/' },
      { keys: { ...subscription.keys, p256dh: 'B'.repeat(87) } },
      { keys: { ...subscription.keys, auth: 'short' } },
    ]) {
      expect((await device.ask('PUT /api/push/subscription', { ...subscription, ...change })).status).toBe(400);
    }
  });

  test('a subscription ends with its sign-in, when the browser changes hands, and when its service says so', async () => {
    const [ann, bob] = [await addUser('ann'), await addUser('bob')];
    const testAs = async ({ token }, { subscription }) =>
      (await server.api('POST /api/push/test', { token, body: subscription })).status;
    const endings = {
      'a sign-out': (browser) => server.api('DELETE /api/session', browser),
      "another's sign-in": (browser) => signIn(bob.token, browser.headers),
      404: (_, device) => device.answers.push(404) && device.test(),
      410: (_, device) => device.answers.push(410) && device.test(),
      async removal() {
        await server.api(`DELETE /api/admin/users/${ann.id}`);
        await server.api(`POST /api/admin/users/${ann.id}/restore`);
        ann.token = (await server.api(`POST /api/admin/users/${ann.id}/token`)).body.token;
      },
    };
    for (const [name, end] of Object.entries(endings)) {
      const browser = await signIn(ann.token);
      const device = await server.subscribe(browser);
      await server.api('DELETE /api/push/subscription', { token: bob.token, body: device.subscription });
      expect([await testAs(ann, device), await testAs(bob, device)], name).toEqual([204, 404]);
      await end(browser, device);
      expect(await testAs(ann, device), name).toBe(404);
    }
    expect(server.log + JSON.stringify((await server.api('GET /api/admin/audit')).body)).not.toContain('/send/');
  });
});
