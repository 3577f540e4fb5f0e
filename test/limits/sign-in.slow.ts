// The time to sign in at the provider. The browser enforces it, by its own clock, so this waits the real ten minutes.
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import Provider from 'oidc-provider';
import { expect, onTestFinished, test } from 'vitest';
import { openPage, withBrowser } from '../support/browser.ts';
import { freePort } from '../support/server.ts';
import { MINUTE, plainServer } from './support.ts';

withBrowser('in Chromium', () => {
  test('time to sign in at the provider: 10 min', { timeout: 12 * MINUTE }, async () => {
    const [port, providerPort] = [await freePort(), await freePort()];
    const issuer = `http://127.0.0.1:${providerPort}`;
    const redirect_uris = [`http://127.0.0.1:${port}/auth/oidc/callback`];
    const provider = new Provider(issuer, {
      clients: [{ client_id: 'sandterm', client_secret: 'made-up', redirect_uris }],
      claims: { profile: ['groups'] },
      findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, groups: ['staff'] }) }),
    });
    // Its pages would fetch a font from the internet.
    provider.use(async (context, next) => {
      await next();
      if (typeof context.body === 'string') context.body = context.body.replace(/@import.*/, '');
    });
    const listener = provider.listen(providerPort, '127.0.0.1');
    await once(listener, 'listening');
    const oidc = { issuer, clientId: 'sandterm', clientSecret: 'made-up', groups: ['staff'] };
    const server = plainServer({ auth: { oidc } });
    onTestFinished(() => {
      listener.close().closeAllConnections();
      return server.dispose();
    });
    await server.start(['--port', `${port}`]);

    async function signInAfter(ms) {
      const page = await openPage('about:blank');
      const started = page.waitForResponse('**/auth/oidc/start').then(() => Date.now());
      await page.goto(`${server.url}/auth/oidc/start`);
      await page.locator('[name=login]').fill('ann');
      await page.locator('[name=password]').fill('any');
      await page.getByRole('button', { name: 'Sign-in' }).click();
      await sleep((await started) + ms - Date.now());
      const back = page.waitForResponse('**/auth/oidc/callback?*');
      await page.getByRole('button', { name: 'Continue' }).click();
      const { hash } = new URL((await back).headers().location);
      return [hash, (await page.request.get(`${server.url}/api/me`)).status()];
    }
    expect(await Promise.all([10 * MINUTE - 10_000, 10 * MINUTE + 3000].map(signInAfter))).toEqual([
      ['', 200],
      ['#error=FAILED', 401],
    ]);
  });
});
