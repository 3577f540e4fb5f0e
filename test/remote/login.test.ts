// `sandterm login` and `logout`, with the page in a real browser.
import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { accessibilityFaults, openPage, PHONE, screenshot, withBrowser } from '../support/browser.ts';
import { sharedServer } from '../support/server.ts';
import { Machine, sandterm } from './support.ts';

const server = sharedServer();
const machine = new Machine();

withBrowser('login', () => {
  test('the user signs in and types the code, and logout revokes the token', async () => {
    const login = machine.start(sandterm('login', `${server.url}/`));
    const [, link, code] = await login.says('stderr', /Open (\S+) and enter the code (\S+)\n/);
    const page = await openPage(link);
    await page.getByLabel('Key or token').fill(server.key);
    await page.keyboard.press('Enter');
    await page.getByLabel('Code').waitFor();
    await page.reload();
    await page.getByLabel('Code').fill('AAAA-AAAA');
    await page.keyboard.press('Enter');
    await page.getByText('That code is wrong').waitFor();
    expect(await accessibilityFaults(page)).toEqual([]);
    await screenshot(page, 'login-laptop');
    await page.setViewportSize(PHONE.viewport);
    await screenshot(page, 'login-phone');
    await page.getByLabel('Code').fill(code.toLowerCase());
    await page.getByRole('button', { name: 'Confirm' }).dblclick();
    await page.getByText('Your terminal is signed in').waitFor();
    await screenshot(page, 'login-done');
    expect(await login.done).toMatchObject({ code: 0, stderr: expect.stringContaining('as owner') });

    const file = join(machine.home, '.config/sandterm/login.json');
    const { token } = JSON.parse(readFileSync(file, 'utf8'));
    expect(statSync(file).mode & 0o777).toBe(0o600);
    expect(await machine.run(sandterm('attach', '--list'))).toMatchObject({ code: 0 });
    // The saved token goes to no other address.
    const elsewhere = await machine.run(sandterm('attach', '--list', '--server', `http://localhost:${server.port}`));
    expect(elsewhere.stderr).toContain('SANDTERM_TOKEN');

    expect(await machine.run(sandterm('logout'))).toMatchObject({ code: 0 });
    expect([existsSync(file), (await server.api('GET /api/me', { token })).status]).toEqual([false, 401]);
    expect(server.log).not.toContain(token);
  });
});

test('a code is confirmed once, its token is given once and only for the secret, and tries are limited', async () => {
  const begin = () => server.api('POST /api/logins', { token: null, body: { label: 'laptop' } });
  const collect = (secret) => server.api('POST /api/logins/token', { token: null, body: { secret } });
  const { code, secret } = (await begin()).body;
  const confirm = async () => (await server.api('POST /api/logins/confirm', { body: { code } })).status;
  expect((await collect(secret)).body).toEqual({});
  expect([await confirm(), await confirm(), (await collect(code)).status]).toEqual([200, 404, 404]);
  expect((await server.api('GET /api/me', (await collect(secret)).body)).status).toBe(200);
  expect((await collect(secret)).status).toBe(404);
  expect((await Promise.all(Array.from({ length: 21 }, begin))).map(({ status }) => status)).toContain(429);
});
