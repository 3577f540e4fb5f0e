// Typing through a slow link in a real browser, in Sandterm's page and in ttyd's. docs/performance.md has the method.
import { type ChildProcess, spawn } from 'node:child_process';
import { on } from 'node:events';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Browser, chromium } from 'playwright-core';
import WebSocket from 'ws';
import { executablePath } from '../../test/support/chromium.ts';
import { ClaudeServer } from '../../test/support/claude.ts';
import { DelayingRelay } from '../../test/support/delaying-relay.ts';
import { missingEngine, missingProgram } from '../../test/support/needs.ts';
import { freePort } from '../../test/support/server.ts';
import { quantile } from './terminals/report.ts';

const ROUND_TRIP_MS = 300;
/** 100 words a minute. */
const KEY_EVERY_MS = 120;
const BEFORE_LINE_MS = 700;
/** The last one wraps. */
const LINES = [
  'echo please look at the failing test',
  'echo it passes on my laptop, but not on the build server',
  'echo then add a short note to the manual that says which settings were changed last week, why we needed them, and how to get the old ones back if all else fails',
];
const PROGRAMS = {
  bash: { command: ['bash', '--norc'], ready: 'bash-', first: '' },
  vim: { command: ['vim', '-n'], ready: '~', first: 'i' },
  claude: { command: ['claude'], ready: '❯', first: '' },
};
type Program = (typeof PROGRAMS)[keyof typeof PROGRAMS];

async function typeInto(browser: Browser, url: string, { ready, first }: Program) {
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
  await page.addInitScript({ path: join(import.meta.dirname, 'typing-watcher.js') });
  await page.goto(url);
  await page.locator('.xterm-rows', { hasText: ready }).waitFor({ timeout: 60_000 });
  await sleep(3000);
  await page.keyboard.type(first);
  const lines: { keys: { isInFrame: boolean; ms?: number }[]; guesses: number; wrong: number }[] = [];
  for (const line of LINES) {
    await sleep(BEFORE_LINE_MS);
    await page.evaluate('watchLine()');
    const startedAt = performance.now();
    for (const [index, key] of [...line].entries()) {
      await sleep(Math.max(0, startedAt + index * KEY_EVERY_MS - performance.now()));
      await page.keyboard.press(key);
    }
    await page.waitForFunction(() => globalThis.isLineEchoed());
    lines.push(await page.evaluate('finishLine()'));
    await page.keyboard.press('Enter');
  }
  await page.close();
  const keys = lines.flatMap((line) => line.keys);
  const sum = (name: 'guesses' | 'wrong') => lines.reduce((total, line) => total + line[name], 0);
  const times = keys.flatMap(({ ms }) => ms ?? []);
  return {
    keys: keys.length,
    withinOneFramePercent: (100 * keys.filter(({ isInFrame }) => isInFrame).length) / keys.length,
    medianMs: quantile(times, 0.5),
    predicted: sum('guesses'),
    wrongPercent: (100 * sum('wrong')) / (sum('guesses') || 1),
  };
}

export async function benchTyping() {
  const missing = missingEngine || missingProgram('ttyd') || (!executablePath && 'Chromium is not on the PATH.');
  if (missing) throw new Error(`${missing} See docs/performance.md.`);
  const [ours, theirs] = [
    await new DelayingRelay(ROUND_TRIP_MS).listen(),
    await new DelayingRelay(ROUND_TRIP_MS).listen(),
  ];
  const profiles = Object.fromEntries(Object.entries(PROGRAMS).map(([name, { command }]) => [name, { command }]));
  const server = new ClaudeServer({ publicUrl: ours.url, profiles });
  const browser = await chromium.launch({ executablePath, args: ['--disable-3d-apis'] });
  let ttyd: ChildProcess | undefined;
  try {
    ours.target = (await server.start()).port;
    await server.seedWizard();
    theirs.target = await freePort();
    const env = Object.entries({ ...server.mock.env, TERM: 'xterm-256color' }).map((pair) => `--env=${pair.join('=')}`);
    const flags = ['--interface=127.0.0.1', `--port=${theirs.target}`, '-W', '--url-arg', '-t', 'rendererType=dom'];
    const child = spawn('ttyd', [...flags, 'docker', 'exec', '-it', '-w', '/workspace', ...env, server.containerOf()]);
    ttyd = child;
    for await (const [log] of on(child.stderr, 'data', { signal: AbortSignal.timeout(10_000) })) {
      if (`${log}`.includes('Listening')) break;
    }

    const results: Record<string, unknown> = {};
    for (const [name, program] of Object.entries(PROGRAMS)) {
      // The page opens the terminal that it finds.
      await startTerminal(server, name);
      const query = program.command.map((word) => `arg=${word}`).join('&');
      const sandterm = await typeInto(browser, server.link, program);
      const rival = await typeInto(browser, `${theirs.url}/?${query}`, program);
      const isMet = sandterm.withinOneFramePercent >= 80 && sandterm.wrongPercent < 1;
      results[name] = { sandterm, ttyd: rival, verdict: isMet ? 'pass' : 'MISS' };
      if (!isMet) process.exitCode = 1;
      for (const { id } of (await server.api('GET /api/terminals')).body.terminals) {
        await server.api(`DELETE /api/terminals/${id}`);
      }
    }
    return results;
  } finally {
    await browser.close();
    ttyd?.kill();
    for (const relay of [ours, theirs]) relay.close();
    await server.dispose();
  }
}

async function startTerminal(server: ClaudeServer, profile: string): Promise<void> {
  const socket = new WebSocket(`${server.url}/ws?token=${server.key}&profile=${profile}`, 'sandterm.v1');
  for await (const [, isBinary] of on(socket, 'message')) if (isBinary) break;
  socket.close();
}
