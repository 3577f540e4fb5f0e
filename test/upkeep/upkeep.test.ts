// Left jobs, keeping awake and the disk limit, on one Docker sandbox. Each test goes on from the one before.
import { afterAll, beforeAll, expect, test } from 'vitest';
import { inSandbox } from '../supervisor/support.ts';
import { accessibilityFaults, expectScreen, screenshot, typeLine, withBrowserAndDocker } from '../support/browser.ts';
import { ChatClient } from '../support/chat-client.ts';
import { TestServer } from '../support/server.ts';
import { PlainClient, V1Client } from '../support/terminal-clients.ts';
import { button, chooseFromMenu, endTerminals, expectStatus, expectText, openShell, SHELL } from '../web/support.ts';
import { expectDisk, expectJobs, jobsOf, MIB, runAndExit, sandboxOf, upload, write } from './support.ts';

withBrowserAndDocker('the upkeep of a sandbox', () => {
  const sandbox = { driver: 'docker', disk: '40m', keepAwake: '2h', docker: { exec: 'api' } };
  const server = new TestServer({ sandbox, profiles: { shell: SHELL } });
  const sleepers = () => inSandbox(server, "pgrep -a sleep | cut -d' ' -f3 | sort | xargs");
  const keepAwake = (seconds, token?) => server.api('PUT /api/sandbox/awake', { body: { seconds }, token });
  let [terminal, awakeUntil] = [];
  beforeAll(() => server.start());
  afterAll(() => server.dispose());

  test('jobs run on after exit, also when the terminal is started again, and their user can end one', async () => {
    terminal = await runAndExit(server, 'nohup sleep 901 >/dev/null 2>&1 & setsid sleep 902');
    await expectJobs(server, terminal).toEqual(['sleep 901', 'sleep 902']);
    await server.api(`POST /api/terminals/${terminal}/restart`);
    await runAndExit(server, 'env -i nohup sleep 903 >/dev/null 2>&1 &', terminal);
    await expectJobs(server, terminal).toEqual(['sleep 901', 'sleep 902', 'sleep 903']);

    const end = `DELETE /api/terminals/${terminal}/jobs/${(await jobsOf(server, terminal))[0].pid}`;
    const { token } = (await server.api('POST /api/admin/users', { body: { name: 'ann' } })).body;
    expect((await server.api(end, { token })).status).toBe(404);
    expect([(await server.api(end)).status, (await server.api(end)).status]).toEqual([204, 404]);
    expect(sleepers()).toBe('902 903');
    expect((await keepAwake(60, token)).body.message).toMatch(/not running/);
  });

  test('it is kept awake within the limit', async () => {
    expect((await keepAwake(7201)).body.message).toMatch(/at most 2 hours/);
    for (const bad of [0, -1, 1.5, '1h']) expect((await keepAwake(bad)).status).toBe(400);
    const { body } = await keepAwake(7200);
    expect(body.stopsInMs).toBeGreaterThan(7_100_000);
    awakeUntil = body.awakeUntil;
  });

  test('near the limit it warns; past it, hidden files included, nothing more can be written', async () => {
    const shell = new V1Client(server);
    await shell.run(`mkdir hidden; ${write('hidden/a', 20)}; chmod 0 hidden; ${write('~/b', 17)}`);
    await expectDisk(server).toMatchObject({ state: 'near', limitBytes: 40 * MIB });
    expect((await upload(server, 'large', Buffer.alloc(5 * MIB))).status).toBe(507);
    shell.type('for n in $(seq 500); do head -c 512K /dev/zero >/tmp/c$n || break; sleep 0.1; done\r');
    await shell.sees('File size limit exceeded');
    await expectDisk(server).toMatchObject({ state: 'held', parts: { container: expect.any(Number) } });

    expect(await new PlainClient(server).run(write('d', 1))).toMatch(/File too large/);
    expect(await (await upload(server, 'small', Buffer.alloc(1))).json()).toMatchObject({ code: 'DISK_FULL' });
    expect((await server.api('GET /api/files')).status).toBe(200);
    const chats = new ChatClient(server);
    const chatId = await chats.create();
    expect((await chats.request('message.send', { chatId, text: 'Hello' })).code).toBe('DISK_FULL');
  });

  test('all three outlast a crash of the server, and closing the terminal ends its jobs', async () => {
    await server.stop('SIGKILL');
    await server.start();
    expect((await sandboxOf(server)).disk.state).toBe('held');
    await expectJobs(server, terminal).toEqual(['sleep 902', 'sleep 903']);
    expect(await sandboxOf(server)).toMatchObject({ state: 'running', awakeUntil });
    await endTerminals(server);
    expect(sleepers()).toBe('');
  });

  test('the hold outlasts a stop, and cleaning up in the page releases the very same shell', async () => {
    await server.api('POST /api/sandbox/stop');
    const page = await openShell(server.link);
    expect((await sandboxOf(server)).awakeUntil).toBeUndefined();
    await typeLine(page, 'echo more >more');
    await expectScreen(page).toContain('File too large');
    await button(page, 'Disk full').click();
    await expectText(page.getByRole('dialog')).toMatch(/of 40 MiB used.*Workspace.*20 MiB.*Home folder.*17 MiB/);
    expect(await accessibilityFaults(page)).toEqual([]);
    await screenshot(page, 'disk-held');
    await page.keyboard.press('Escape');
    await page.locator('.xterm').click();
    await typeLine(page, 'rm /tmp/c* ~/b');
    await expectStatus(page).not.toContain('Disk');
    await typeLine(page, 'clear; echo $((6*7)) >more; cat more');
    await expectScreen(page).toMatch(/^42$/m);

    await chooseFromMenu(page, 'Keep awake…');
    await button(page, 'For 1 hour').click();
    await page.getByRole('button', { name: 'Awake until' }).click();
    await button(page, 'Stop keeping it awake').click();
    await expectStatus(page).not.toContain('Awake');

    await page.locator('.xterm').click();
    await typeLine(page, 'nohup sleep 904 &');
    // nohup gives up if the terminal goes while it prints its notice.
    await expect.poll(() => inSandbox(server, 'pgrep -xf "sleep 904"; true')).not.toBe('');
    await typeLine(page, 'exit');
    await expectStatus(page).toContain('1 background job');
    await button(page, 'Close tab').click();
    await expectText(page.getByRole('dialog')).toContain('This ends what is running');
    await button(page, 'Cancel').click();
    await button(page, '1 background job').first().click();
    await button(page, 'End sleep 904').click();
    await expectText(page.getByRole('dialog')).toContain('No job is left');
    expect(sleepers()).toBe('');
  });
});
