// The system's Firefox and WebKitGTK, each in a window. Playwright drives only its own builds of them.
import { WebDriver } from 'selenium-webdriver';
import { Executor, HttpClient } from 'selenium-webdriver/http/index.js';
import { DriverService } from 'selenium-webdriver/remote/index.js';
import { DESKTOP_PROGRAMS, type Desktop, SCREEN } from './desktop.ts';
import { missingProgram } from './needs.ts';
import { freePort } from './server.ts';

const START_TIMEOUT_MS = 120_000;

// WebGL is off in both, so that xterm.js puts the text where a test can read it. No page gets the `reservedKeys`.
export const BROWSERS = [
  {
    name: 'Firefox',
    programs: ['geckodriver', 'firefox'],
    reservedKeys: ['ctrl+n', 'ctrl+q', 'ctrl+t', 'ctrl+w'],
    capabilities: {
      // With no names to look up, it cannot call home.
      'moz:firefoxOptions': { prefs: { 'webgl.disabled': true, 'network.dns.disabled': true } },
    },
  },
  {
    name: 'WebKit',
    programs: ['WebKitWebDriver'],
    // These belong to MiniBrowser, the window around the engine.
    reservedKeys: ['ctrl+f', 'ctrl+g', 'ctrl+l', 'ctrl+p', 'ctrl+q', 'ctrl+r', 'ctrl+t', 'ctrl+w', 'Escape', 'F5'],
    // With no GPU, compositing is emulated, and slow.
    env: { WEBKIT_DISABLE_COMPOSITING_MODE: '1' },
    capabilities: { 'webkitgtk:browserOptions': { args: ['--automation', '--enable-webgl=false'] } },
  },
];

type Browser = (typeof BROWSERS)[number];

export const missingFor = ({ programs }: Browser) =>
  [...programs, ...DESKTOP_PROGRAMS].map(missingProgram).find(Boolean) ?? false;

/** `quit()` also ends the driver's process. */
export async function launch({ programs: [program], capabilities, ...browser }: Browser, desktop: Desktop) {
  const env = { ...desktop.env, ...browser.env };
  const port = await freePort();
  const service = new DriverService(program, { port, args: [`--port=${port}`], hostname: '127.0.0.1', env });
  const executor = new Executor(new HttpClient(await service.start(START_TIMEOUT_MS)));
  const driver = await WebDriver.createSession(executor, capabilities, () => service.kill());
  await driver
    .manage()
    .window()
    .setRect({ x: 0, y: 0, ...SCREEN });
  return driver;
}
