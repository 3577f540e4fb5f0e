// Predictive echo in the page. test/limits/prediction.slow.ts has more programs, and a link that breaks.
import { expect, test } from 'vitest';
import { expectScreen, typeLine, withBrowserAndDocker } from '../support/browser.ts';
import {
  chooseEcho,
  distantServer,
  openWatchedShell,
  overlayOf,
  takeGuesses,
  typeUntilPredicted,
} from './prediction-support.ts';

withBrowserAndDocker('predictive echo', () => {
  const { server } = distantServer(80);

  test('turns itself on, shows no password, and can be turned off', async () => {
    const page = await openWatchedShell(server.link);
    await typeUntilPredicted(page);
    await page.keyboard.type('; read -sp Password: x; echo " got $x"\n');
    await expectScreen(page).toMatch(/^Password:$/m);
    await takeGuesses(page);
    await page.keyboard.type('hunter\n');
    await expectScreen(page).toMatch(/^Password: got hunter\nready\$$/m);
    expect(await takeGuesses(page)).toBe('');

    await typeUntilPredicted(page);
    await expect.poll(() => overlayOf(page).count()).toBe(0);
    await chooseEcho(page, 'Off');
    await typeLine(page, '; echo $((6*7))');
    await expectScreen(page).toMatch(/^42$/m);
    expect(await takeGuesses(page)).toBe('');
  });
});
