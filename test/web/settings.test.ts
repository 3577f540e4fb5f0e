// The Settings dialog, on two devices in two time zones.
import { expect, test } from 'vitest';
import {
  accessibilityFaults,
  expectScreen,
  PHONE,
  screenshot,
  typeLine,
  withBrowserAndDocker,
} from '../support/browser.ts';
import { V1Client } from '../support/terminal-clients.ts';
import { button, CLIPBOARD, chooseFromMenu, expectClipboard, expectText, openShell, sharedServer } from './support.ts';

withBrowserAndDocker('settings', () => {
  const server = sharedServer();
  const inNewTerminal = (command: string) => new V1Client(server).run(command);
  const expectField = (page, label: string) => expect.poll(() => page.getByLabel(label).inputValue());

  test('they reach the sandbox and a second device, which does not undo a choice or an edit', async () => {
    const laptop = await openShell(server.link, { ...CLIPBOARD, timezoneId: 'Asia/Tokyo' });
    await typeLine(laptop, 'date +%z');
    await expectScreen(laptop).toContain('+0900');
    await chooseFromMenu(laptop, 'Settings');
    await laptop.getByLabel('Time zone').fill('Mars/Olympus');
    await button(laptop, 'Save').click();
    await expectText(laptop.getByRole('alert')).toContain('not a time zone');
    await laptop.getByLabel('Time zone').fill('africa/nairobi');
    await button(laptop, 'Save').click();
    await expectField(laptop, 'Time zone').toBe('Africa/Nairobi');

    const phone = await openShell(server.link, { ...PHONE, timezoneId: 'America/Lima' });
    await chooseFromMenu(phone, 'Settings');
    await phone.getByLabel('Git email').fill('half@');
    await laptop.getByLabel('Git name').fill('Ada Lovelace');
    await laptop.keyboard.press('Enter');
    await expectField(phone, 'Git name').toBe('Ada Lovelace');
    await expectField(phone, 'Git email').toBe('half@');

    await button(laptop, 'Make a key').dblclick();
    await button(laptop, 'Copy').click();
    const publicKey = server.sh('cat ~/.ssh/id_ed25519.pub');
    await expectClipboard(laptop).toBe(publicKey);
    await expectField(phone, 'Public key').toBe(publicKey);

    await laptop.getByLabel('Name', { exact: true }).fill('GH_TOKEN');
    await laptop.getByLabel('Value').fill('made-up\n');
    await button(laptop, 'Add secret').click();
    await expectField(laptop, 'Value').toBe('');
    await button(phone, 'Delete GH_TOKEN').waitFor();
    expect(await inNewTerminal('echo "[$GH_TOKEN]"; date +%z')).toBe('[made-up]\n+0300');
    expect(await accessibilityFaults(laptop)).toEqual([]);
    await screenshot(laptop, 'settings-laptop');
    await screenshot(phone, 'settings-phone');

    await button(phone, 'Delete GH_TOKEN').click();
    await button(phone, 'Delete').click();
    await button(laptop, 'Delete GH_TOKEN').waitFor({ state: 'detached' });
  });
});
