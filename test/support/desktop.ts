// A screen of its own, with a keyboard and a clipboard. Keys pass through a browser's window and its shortcuts,
// which those of WebDriver do not.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { promisify } from 'node:util';

export const DESKTOP_PROGRAMS = ['Xvfb', 'xdotool', 'xclip'];
export const SCREEN = { width: 1280, height: 800 };

export type Desktop = Awaited<ReturnType<typeof startDesktop>>;

export async function startDesktop() {
  // Keys do not repeat (-r), as one would whose release comes late on a loaded machine.
  const args = `-r -displayfd 1 -noreset -nolisten tcp -screen 0 ${SCREEN.width}x${SCREEN.height}x24`.split(' ');
  const display = spawn('Xvfb', args, { stdio: ['ignore', 'pipe', 'ignore'] });
  const [number] = await once(createInterface(display.stdout), 'line');
  const home = mkdtempSync(join(tmpdir(), 'desktop-'));
  const env = { PATH: process.env.PATH, HOME: home, TMPDIR: home, LANG: 'C.UTF-8', DISPLAY: `:${number}` };
  const run = async (file: string, ...args: string[]) => (await promisify(execFile)(file, args, { env })).stdout;
  const xdotool = (...args: string[]) => run('xdotool', ...args);
  return {
    home,
    env,
    /** There is no window manager to do this. */
    focusWindow: (title: string) =>
      xdotool('search', '--sync', '--onlyvisible', '--name', title, 'windowfocus', '--sync'),
    /** `press('ctrl+c', 'Return')`, in X11's names. */
    press: (...keys: string[]) => xdotool('key', '--delay', '0', ...keys),
    type: (text: string) => xdotool('type', '--delay', '0', '--', text.replaceAll('\n', '\r')),
    readClipboard: () => run('xclip', '-selection', 'clipboard', '-out'),
    /** Copies as another program would. xclip leaves a process that serves the content until the next copy. */
    async copy(content: string | Buffer, type = 'UTF8_STRING') {
      const xclip = spawn('xclip', ['-selection', 'clipboard', '-target', type], {
        env,
        stdio: ['pipe', 'ignore', 'ignore'],
      });
      xclip.stdin.end(content);
      await once(xclip, 'exit');
    },
    async close() {
      if (display.kill()) await once(display, 'exit');
      rmSync(home, { recursive: true, force: true, maxRetries: 10 });
    },
  };
}
