// The Files panel, on a workspace that a script has filled.
import { filesOf } from '../files/support.ts';
import { button, openShell } from './support.ts';

export function filesPanelOf(server) {
  const sh = (...args) => filesOf(server, 'docker').sh(...args);

  async function openPanel(device, script, ...args) {
    const page = await openShell(server.link, device);
    sh(`rm -rf ./*; ${script}`, ...args);
    await button(page, 'Files').click();
    await page.locator('.files-entry').first().waitFor();
    return page;
  }
  return { sh, openPanel };
}
