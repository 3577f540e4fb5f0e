// A real OpenID provider, and signing in through it in a browser.
import { once } from 'node:events';
import Provider from 'oidc-provider';
import { freePort } from './server.ts';

/** For a server on `serverPort`. `accounts` holds each login's claims, and is read at each sign-in. */
export async function startProvider(serverPort: number, accounts: Record<string, object>) {
  const port = await freePort();
  // Another site than 127.0.0.1, as a real provider is, so that the cookies' SameSite rules apply.
  const settings = { issuer: `http://localhost:${port}`, clientId: 'sandterm', clientSecret: 'made-up' };
  const provider = new Provider(settings.issuer, {
    clients: [
      {
        client_id: settings.clientId,
        client_secret: settings.clientSecret,
        redirect_uris: [`http://127.0.0.1:${serverPort}/auth/oidc/callback`],
      },
    ],
    pkce: { required: () => true },
    claims: { email: ['email', 'email_verified'], profile: ['groups', 'name', 'preferred_username'] },
    findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...accounts[sub] }) }),
  });
  // Its sign-in page would fetch a font.
  provider.use(async (context, next) => {
    await next();
    if (typeof context.body === 'string') context.body = context.body.replace(/@import url\(.*?\);/, '');
  });
  const listener = provider.listen(port, '127.0.0.1');
  await once(listener, 'listening');
  return { settings, port, close: () => listener.close() };
}

/** From a page that shows Sandterm's sign-in form. */
export async function signInAs(account: string, page) {
  const server = new URL(page.url()).origin;
  await page.locator('a[href$="auth/oidc/start"]').click();
  await page.locator('[name=login]').fill(account);
  await page.locator('[name=password]').fill('any');
  await page.getByRole('button', { name: 'Sign-in' }).click();
  const callback = page.waitForResponse(/oidc\/callback/);
  await page.getByRole('button', { name: 'Continue' }).click();
  const [location, callbackUrl] = [(await callback).headers().location, (await callback).url()];
  await page.waitForURL(({ origin, pathname }) => origin === server && pathname === '/');
  const me = await page.evaluate(() => fetch('api/me').then((reply) => reply.json()));
  return { page, me, error: location.split('#error=')[1], callbackUrl };
}
