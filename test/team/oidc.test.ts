// Signing in through a real OpenID provider, in a browser.
import { afterAll, beforeAll, expect, test } from 'vitest';
import { openPage, withBrowser } from '../support/browser.ts';
import { signInAs, startProvider } from '../support/oidc.ts';
import { freePort, TestServer } from '../support/server.ts';

const ACCOUNTS = {
  staff: { email: 'Staff@Example.com', email_verified: true },
  namesake: { email: 'Staff@Example.com', email_verified: true },
  unverified: { email: 'boss@example.com', email_verified: false },
  outsider: { email: 'someone@notexample.com', email_verified: true, groups: ['others'] },
  contractor: { email: 'contractor@example.org', email_verified: true, groups: ['builders'] },
  admin: { groups: ['operators'] },
};

withBrowser('OpenID Connect', () => {
  const server = new TestServer();
  let provider;

  beforeAll(async () => {
    const port = await freePort();
    provider = await startProvider(port, ACCOUNTS);
    const who = { domains: ['example.com'], groups: ['builders'], adminGroup: 'operators' };
    server.configure({ auth: { oidc: { ...provider.settings, ...who } } });
    await server.start(['--port', `${port}`]);
  });
  afterAll(() => {
    provider.close();
    return server.dispose();
  });

  const signIn = async (account, page?) => signInAs(account, page ?? (await openPage(server.url)));
  const users = async () => (await server.api('GET /api/admin/users')).body.users;

  test('a verified domain or a group lets someone in, and the admin group makes an admin', async () => {
    expect((await signIn('staff')).me).toMatchObject({ name: 'Staff@Example.com', role: 'user' });
    expect((await signIn('contractor')).me.role).toBe('user');
    expect((await signIn('admin')).me).toMatchObject({ name: 'admin', role: 'admin' });
  });

  test('the page of sandterm login comes back after the provider', async () => {
    const { code, secret } = (await server.api('POST /api/logins', { token: null, body: { label: 'laptop' } })).body;
    const { page } = await signIn('staff', await openPage(`${server.url}/#login`));
    await page.getByLabel('Code').fill(code);
    await page.keyboard.press('Enter');
    await page.getByText('Your terminal is signed in').waitFor();
    const { body } = await server.api('POST /api/logins/token', { token: null, body: { secret } });
    expect((await server.api('GET /api/me', body)).body.name).toBe('Staff@Example.com');
  });

  test.each(['unverified', 'outsider'])(
    '%s is told that they may not enter, and can choose another account',
    async (account) => {
      const { page, me, error } = await signIn(account);
      expect([error, me.code]).toEqual(['NOT_ALLOWED', 'UNAUTHORIZED']);
      expect(await page.getByRole('alert').first().textContent()).toMatch(/not (allowed|let)|may not/i);
      expect((await signIn('staff', page)).me.name).toBe('Staff@Example.com');
    },
  );

  test('the doctor tells the right issuer from a wrong one', async () => {
    expect((await server.cli('doctor')).stdout).toMatch(/^ok +sign-in: /m);
    server.env.SANDTERM_AUTH_OIDC_ISSUER = `http://127.0.0.1:${provider.port}`;
    expect((await server.cli('doctor')).stdout).toMatch(/^FAIL +sign-in: .*issuer.*\n +Fix: Set auth.oidc.issuer/m);
  });

  test('the subject says who it is, and not the address', async () => {
    ACCOUNTS.contractor.email = 'renamed@example.org';
    await signIn('contractor');
    await signIn('namesake');
    const names = (await users()).map(({ name }) => name);
    expect(names).toEqual(['owner', 'Staff@Example.com', 'renamed@example.org', 'admin', 'Staff@Example.com']);
  });

  test('a removed user stays out until restored, and an answer that this browser did not ask for signs nobody in', async () => {
    await server.api(`DELETE /api/admin/users/${(await users())[1].id}`);
    const { error, callbackUrl } = await signIn('staff');
    expect(error).toBe('REMOVED');
    const begun = await server.api('GET /auth/oidc/start?next=https://evil.example', { token: null });
    const headers = { cookie: begun.headers.get('set-cookie').split(';')[0] };
    const replayed = await server.api(`GET ${callbackUrl.slice(server.url.length)}`, { token: null, headers });
    expect(replayed.headers.get('location')).toBe(`${server.url}/#error=FAILED`);
    expect(server.log).not.toContain(new URL(callbackUrl).searchParams.get('code'));

    const { id } = (await users())[1];
    await server.api(`POST /api/admin/users/${id}/restore`);
    expect((await signIn('staff')).me.name).toBe('Staff@Example.com');
    expect((await server.api(`POST /api/admin/users/${id}/token`)).status).toBe(403);
  });
});
