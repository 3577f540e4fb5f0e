// What the chat pane shows without a run: hostile Markdown, a long history, and the way to sign in.
import { expect, test } from 'vitest';
import { expectScreen, LAPTOP, PHONE, withBrowserAndDocker } from '../support/browser.ts';
import {
  box,
  longHistory,
  look,
  openChat,
  replies,
  say,
  seedChat,
  sharedClaudeServer,
  showChat,
} from '../web/chat-support.ts';
import { button, CLIPBOARD, endTerminals, expectText } from '../web/support.ts';

const CODE = 'const answer = "<b>" + 42; // why';
const PROSE = `## What changed
The parser now keeps **every** line, and \`read()\` is *lazy*.

| File | Lines |
| --- | ---: |
| parser.ts | 120 |

- [x] Tests
- [ ] Docs

> Run it once by hand.

\`\`\`ts
${CODE}
\`\`\``;

withBrowserAndDocker('the transcript', () => {
  const server = sharedClaudeServer({ sandbox: { env: { ANTHROPIC_AUTH_TOKEN: '' } } });

  test('Markdown is highlighted, runs nothing, loads nothing, and cannot break the pane', async () => {
    // The page's own server, since the Content-Security-Policy would hide a request to any other.
    const bait = `${server.url}/bait`;
    const hostile = [
      `![chart](${bait}) <img src="${bait}" onerror="window.ran=1"> <script>window.ran=1</script>`,
      `<style>body{display:none}</style><form action="${bait}"><button>Allow</button></form>`,
      `[a](javascript:window.ran=1) [b](/api/me) [c](data:text/html,x) ![d](javascript:window.ran=1) [web](${bait}/page)`,
      '```"><img/src=bait> chat-prompt\n<img src=bait>\n```',
    ].join('\n\n');
    const texts = ['> '.repeat(20_000), hostile, PROSE];
    await seedChat(
      server,
      'Markdown',
      texts.map((text) => ({ role: 'assistant', text })),
    );
    const page = await openChat(server.link, CLIPBOARD);
    const requests = [];
    page.on('request', (request) => requests.push(request.url()));
    await showChat(page, 'Markdown');
    await expectText(page.locator('.hljs-keyword')).toBe('const');
    await button(page, 'Copy').last().press('Enter');
    expect(await page.evaluate(() => navigator.clipboard.readText())).toBe(CODE);

    const shown = replies(page).nth(1);
    await expectText(shown).toContain('<script>window.ran=1</script>');
    expect(await shown.locator('img, script, style, form, .chat-prompt').count()).toBe(0);
    const links = await shown.locator('a').evaluateAll((all) => all.map(({ href, rel }) => `${href} ${rel}`));
    expect(links.filter((link) => !link.startsWith(bait) || !link.endsWith('noopener noreferrer'))).toEqual([]);
    expect(await shown.getByRole('link', { name: 'Image: chart' }).count()).toBe(1);
    expect(await page.evaluate('window.ran')).toBeUndefined();
    expect(requests.filter((url) => url.includes('bait'))).toEqual([]);
    await look(page, 'markdown');
    await page.emulateMedia({ colorScheme: 'light' });
    await page.setViewportSize(PHONE.viewport);
    await look(page, 'markdown-phone');
    expect(await button(page, 'Go to the newest message').count()).toBe(0);
  });

  test('an empty plan and a malformed question are put in words', async () => {
    const call = (toolName, input) => ({ role: 'tool_use', text: toolName, toolName, toolUseId: toolName, input });
    await seedChat(server, 'Odd', [
      call('ExitPlanMode', { plan: ' ' }),
      call('AskUserQuestion', { questions: [null, 7] }),
    ]);
    const page = await openChat(server.link);
    await showChat(page, 'Odd');
    for (const index of [0, 1]) await page.locator('summary').nth(index).click();
    await expectText(page.locator('.chat-tool-body')).toMatch(/wrote no plan.*\nquestions/);
  });

  test('a draft typed offline outlives a reload, and never reaches the next user', async () => {
    const page = await openChat(server.link);
    await page.context().setOffline(true);
    await box(page).fill('for my eyes only');
    await page.context().setOffline(false);
    await page.reload();
    expect(await box(page).inputValue()).toBe('for my eyes only');

    const otherTab = await page.context().newPage();
    await otherTab.goto(server.link.replace(server.key, await server.addUser('ann')));
    await page.getByText('ann', { exact: true }).first().waitFor();
    await expect.poll(() => box(page).inputValue()).toBe('');
    expect(await page.evaluate(() => JSON.stringify(sessionStorage))).not.toContain('my eyes');
  });

  test('of 10,000 messages few are drawn, and what is being read stays still while older ones load', async () => {
    await seedChat(server, 'Long', longHistory(10_000));
    const page = await openChat(server.link, LAPTOP);
    await showChat(page, 'Long');
    const messages = page.getByRole('region', { name: 'Messages' });
    const isInSight = (text: string) =>
      page
        .getByText(text)
        .first()
        .evaluate((element) => {
          const { top, bottom } = element.getBoundingClientRect();
          return top > 0 && bottom < innerHeight;
        });
    await expect.poll(() => isInSight('Answer #9999')).toBe(true);

    // In steps up into the third page: a row in sight must move by just the step, whatever is drawn above it.
    const drifts = await messages.evaluate(async (viewport) => {
      // The last moment before a frame is painted.
      const frame = () =>
        new Promise((done) =>
          requestAnimationFrame(() =>
            new ResizeObserver((_, observer) => done(observer.disconnect())).observe(viewport),
          ),
        );
      await frame();
      const drifts = [];
      while (!viewport.textContent.includes('#9750')) {
        const row = [...viewport.querySelectorAll('.chat-row')].find((row) => row.getBoundingClientRect().top > 100);
        const [before, step] = [row.getBoundingClientRect().top, Math.min(500, viewport.scrollTop)];
        viewport.scrollTop -= step;
        await frame();
        drifts.push(Math.abs(row.getBoundingClientRect().top - before - step));
      }
      return drifts;
    });
    expect(Math.max(...drifts)).toBeLessThan(2);
    expect(await page.locator('.chat-row').count()).toBeLessThan(100);

    const place = await messages.evaluate(({ scrollTop }) => scrollTop);
    await button(page, 'Close the chat').click();
    await button(page, 'Chat').click();
    await expect.poll(() => messages.evaluate(({ scrollTop }) => scrollTop)).toBeGreaterThanOrEqual(place);
    await button(page, 'Go to the newest message').click();
    await expect.poll(() => isInSight('Answer #9999')).toBe(true);
  });

  test("one click opens Claude Code's own sign-in, and the chat notices a sign-in when the user returns", async () => {
    const page = await openChat(server.link);
    await say(page, 'hello');
    await button(page, 'Sign in').waitFor();
    await button(page, 'Sign in to Claude').click();
    await expectScreen(page).toMatch(/login method/i);
    await look(page, 'sign-in');
    server.sh('printf %s "$1" >~/.claude/settings.json', JSON.stringify({ env: { ANTHROPIC_AUTH_TOKEN: 'made-up' } }));
    await box(page).click();
    await button(page, 'Sign in to Claude').waitFor({ state: 'detached' });
    await endTerminals(server);
  });
});
