// The chat pane, against the real Claude Code in a container.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { expectScreen, LAPTOP, PHONE, typeLine, withBrowserAndDocker } from '../support/browser.ts';
import {
  box,
  expectReply,
  finishing,
  look,
  openChat,
  replies,
  say,
  sharedClaudeServer,
  showChat,
  tool,
} from './chat-support.ts';
import { button, endTerminals, expectText } from './support.ts';

const prompt = (page) => page.locator('.chat-prompt');
const expectFocus = (locator) => expect.poll(() => locator.evaluate((element) => element.matches(':focus'))).toBe(true);

withBrowserAndDocker('the chat pane', () => {
  const server = sharedClaudeServer({ sandbox: { env: { CLAUDE_CODE_DISABLE_REFUSAL_RETRY: '1' } } });

  test('by keyboard: a folder, a reply with its cost, edits as diffs, a refusal, a reload, a rename and a delete', async () => {
    server.sh('mkdir -p /workspace/app/src; printf "one\\ntwo\\nthree\\n" >/workspace/app/notes.txt');
    const page = await openChat(server.link);
    const press = async (...keys) => {
      for (const key of keys) await page.keyboard.press(key);
    };
    await look(page, 'new');
    await button(page, 'Folder: workspace').press('Enter');
    await button(page, 'app').waitFor();
    await page.getByLabel('Path').fill('/nowhere');
    await press('Enter');
    await expectText(page.getByRole('dialog').getByRole('alert')).toContain('/nowhere');
    await press('ArrowDown', 'Enter');
    await button(page, 'src').waitFor();
    await look(page, 'folders');
    await press('Enter');
    await button(page, 'Folder: app').waitFor();

    await page.getByLabel('Model').selectOption('sonnet');
    await page.getByLabel('Mode', { exact: true }).selectOption('plan');
    const picture = { name: 'a.png', mimeType: 'image/png', buffer: await page.screenshot() };
    await page.locator('.chat [type=file]').setInputFiles(picture);
    await button(page, 'Remove the image').waitFor();
    await page.reload();
    await button(page, 'Folder: app').waitFor();
    // The folder is the page's own memory, but the modes on offer come from the server.
    await expect
      .poll(() => page.locator('.chat select').evaluateAll((all) => all.map(({ value }) => value)))
      .toEqual(['sonnet', 'plan']);
    await button(page, 'Remove the image').click();
    await page.getByLabel('Mode', { exact: true }).selectOption('default');

    await finishing(page, () => say(page, 'mock:say Hello **there**'));
    await expectText(replies(page).locator('strong')).toBe('there');
    await expectText(page.locator('.chat-outcome')).toMatch(/^[\d.]+ s · \$0\.\d+$/);

    const file_path = '/workspace/app/notes.txt';
    await finishing(page, () => say(page, tool('Read', { file_path })));
    expect(await page.locator('.chat-tool-body').count()).toBe(0);
    await page.locator('summary').press('Enter');
    await expectText(page.locator('.chat-tool-body')).toContain('three');

    await say(page, tool('Edit', { file_path, old_string: 'one\ntwo', new_string: 'one\n2' }));
    await expectText(prompt(page).locator('del, ins')).toBe('two\n2');
    await expectText(prompt(page).locator('.chat-diff span')).toBe('one\nthree');
    await expectFocus(box(page));
    await look(page, 'edit');
    expect(server.sh(`cat ${file_path}`)).toContain('two');
    await finishing(page, () => press('ArrowUp', 'Tab', 'Enter'));
    expect(server.sh(`cat ${file_path}`)).toBe('one\n2\nthree');
    await expectFocus(box(page));
    await page.locator('summary').last().click();
    await expectText(page.locator('.chat-diff span')).toBe('one\nthree');

    await say(page, tool('Write', { file_path, content: 'one\n2\n3\n' }));
    await expectText(prompt(page).locator('del, ins')).toBe('three\n3');
    await box(page).fill('half a thought');
    server.sh(`chmod 0 ${file_path}`);
    const refused = page.waitForResponse('**/api/files/content?*');
    await page.reload();
    await refused;
    await expectText(prompt(page)).toContain('The whole file, in place of any that is there.');
    server.sh(`chmod 644 ${file_path}`);
    await expectFocus(box(page));
    expect(await box(page).inputValue()).toBe('half a thought');
    await page.getByLabel('Reason for refusing').fill('Leave it alone');
    await finishing(page, () => press('Enter'));
    await expectReply(page).toContain('Leave it alone');
    await expectText(page.locator('summary').last()).toMatch(/Denied$/);
    expect(server.sh(`cat ${file_path}`)).toContain('three');

    await button(page, 'Chat actions').press('Enter');
    await press('ArrowDown', 'ArrowDown', 'Enter');
    await expectFocus(page.getByLabel('Name', { exact: true }));
    await typeLine(page, '<b>Notes</b>');
    await expectText(page.locator('.chat-head h2')).toBe('<b>Notes</b>');
    await page.getByRole('dialog').waitFor({ state: 'detached' });
    await button(page, 'New chat').press('Enter');
    await button(page, 'Folder: app').press('Enter');
    await expect.poll(() => page.getByLabel('Path').inputValue()).toBe('/workspace/app');
    await button(page, 'app /workspace/app').press('Enter');
    await button(page, 'All chats').click();
    await button(page, 'Delete <b>Notes</b>').waitFor();
    await look(page, 'list');
    await press('ArrowDown', 'Tab', 'Tab', 'Enter');
    await button(page, 'Delete').press('Enter');
    await page.getByText('No chats yet.').waitFor();
  });

  test('Enter during an IME composition does not send; streaming, the queue, stop, the model and a screenshot', async () => {
    const page = await openChat(server.link, { ...LAPTOP, colorScheme: 'light', permissions: ['clipboard-write'] });
    await box(page).fill('mock:say ');
    const devtools = await page.context().newCDPSession(page);
    const enter = { type: 'rawKeyDown', key: 'Enter', code: 'Enter' };
    await devtools.send('Input.imeSetComposition', { text: 'にほん', selectionStart: 3, selectionEnd: 3 });
    await devtools.send('Input.dispatchKeyEvent', { ...enter, windowsVirtualKeyCode: 13 });
    await devtools.send('Input.insertText', { text: '日本' });
    // Safari's order: the composition has ended before its Enter arrives.
    await devtools.send('Input.dispatchKeyEvent', { ...enter, windowsVirtualKeyCode: 229 });
    await page.keyboard.press('Shift+Enter');
    expect(await box(page).inputValue()).toBe('mock:say 日本\n');
    await finishing(page, () => page.keyboard.press('Enter'));
    await expectText(replies(page)).toMatch(/^日本\s*$/);

    await say(page, 'mock:slow 1000 200');
    await expectText(page.locator('.chat-stream')).toContain('w0 w1 w2');
    await say(page, 'mock:say dropped');
    await button(page, 'Take out of the queue').click();
    await say(page, 'mock:say never');
    await button(page, 'Take out of the queue').waitFor();
    await look(page, 'queue');
    await page.keyboard.press('Escape');
    await expectText(page.locator('.chat-outcome').last()).toMatch(/^Stopped/);
    expect(await page.getByText('Cancelled, and not sent').count()).toBe(2);
    await finishing(page, () => button(page, 'Send again').last().dblclick());
    await expectReply(page).toMatch(/^never\s*$/);
    expect(await page.getByText('mock:say never').count()).toBe(2);

    await finishing(page, () => say(page, '/model sonnet'));
    expect(await page.getByLabel('Model').inputValue()).toBe('sonnet');

    await page.getByLabel('Model').selectOption('haiku');
    await page.evaluate(
      async (base64) => {
        const png = new Blob([Uint8Array.fromBase64(base64)], { type: 'image/png' });
        await navigator.clipboard.write([new ClipboardItem({ 'image/png': png })]);
      },
      (await page.screenshot()).toString('base64'),
    );
    await box(page).press('Control+V');
    await button(page, 'Remove the image').waitFor();
    await page
      .locator('.chat [type=file]')
      .setInputFiles({ name: 'a.png', mimeType: 'image/png', buffer: Buffer.from('no') });
    await page.getByText('a.png is not a PNG').waitFor();
    await say(page, 'mock:info');
    await say(page, 'mock:say queued one');
    await expectReply(page).toContain('queued one');
    await expectText(replies(page)).toMatch(/haiku.*"images":\["image\/(png|jpeg)"\]/);
    await expect.poll(() => page.locator('.chat-row img').evaluate((image) => image.naturalWidth)).toBe(1440);
  });

  test('on a phone: a question shows its options and the choice reaches Claude; a plan is text to approve', async () => {
    const page = await openChat(server.link, { ...PHONE, colorScheme: 'light' });
    const options = ['Red', 'Blue'].map((label) => ({
      label,
      description: `All in ${label.toLowerCase()}`,
      preview: `[ ${label.toUpperCase()} ]`,
    }));
    const questions = [
      { question: 'Which colour?', header: 'Colour', multiSelect: false, options },
      { question: 'And the trim?', header: 'Trim', multiSelect: true, options },
    ];
    await page.getByLabel('Mode', { exact: true }).selectOption('plan');
    await box(page).fill(tool('AskUserQuestion', { questions }));
    await button(page, 'Send').tap();
    await page.getByRole('radio', { name: 'Blue' }).tap();
    await page.getByRole('checkbox', { name: 'Red' }).tap();
    await page.getByLabel('Another answer').last().fill('Gold');
    await page.reload();
    await prompt(page).getByText('[ BLUE ]').first().waitFor();
    await look(page, 'phone-question');
    await finishing(page, () => button(page, 'Answer').tap());
    await expectReply(page).toMatch(/"Which colour\?"="Blue".*"And the trim\?"="Red, Gold"/);
    await page.locator('summary').tap();
    await expectText(page.locator('.chat-answers :is(dt, dd)')).toBe('Which colour?\nBlue\nAnd the trim?\nRed, Gold');
    await say(page, tool('AskUserQuestion', { questions }));
    await finishing(page, () => button(page, 'Skip').tap());
    await expectText(page.locator('summary').last()).toMatch(/Skipped$/);
    await look(page, 'phone-answered');

    await finishing(page, () => say(page, tool('ExitPlanMode', { plan: 'x' })));
    const [file_path] = /\/\S+\/plans\/\S+\.md/.exec(await replies(page).last().textContent());
    const content = `# Paint it\n\n${'1. Add a coat\n'.repeat(40)}`;
    await finishing(page, () => say(page, tool('Write', { file_path, content })));
    await say(page, tool('ExitPlanMode', {}));
    await prompt(page).getByRole('heading', { name: 'Paint it' }).waitFor();
    await look(page, 'phone-plan');
    const { y, height } = await box(page).boundingBox();
    expect(y + height).toBeLessThan(PHONE.viewport.height);
    await finishing(page, () => button(page, 'Approve and accept edits').tap());
    expect(await page.getByLabel('Mode', { exact: true }).inputValue()).toBe('acceptEdits');

    await page.setViewportSize({ width: 320, height: 568 });
    const mode = page.getByLabel('Mode', { exact: true });
    await say(page, 'mock:bash echo {} >.claude/settings.json');
    await expectText(prompt(page).locator('.chat-reason')).toContain('settings.json');
    expect(await button(page, 'Always allow Bash').count()).toBe(0);
    await look(page, 'phone-narrow');
    const narrowWidth = (await mode.boundingBox()).width;
    await page.setViewportSize(PHONE.viewport);
    expect((await mode.boundingBox()).width).toBe(narrowWidth);
    await finishing(page, () => button(page, 'Deny').tap());

    await page.setViewportSize({ width: 844, height: 390 });
    await say(page, 'mock:bash printf "\\033[31mred\\033[0m and plain\\n"; node -e 1');
    await prompt(page).waitFor();
    await look(page, 'phone-sideways');
    const fresh = await openChat(server.link);
    await expectText(prompt(fresh)).toContain('and plain');
    await fresh.close();
    const details = prompt(page).getByRole('region', { name: 'Details' });
    expect(await details.evaluate((body) => body.scrollHeight - body.clientHeight)).toBe(0);
    await finishing(page, () => button(page, 'Allow').tap());
    await page.locator('summary').last().tap();
    await expectText(page.locator('.chat-output.result').last()).toMatch(/^red and plain/);
  });

  test('a hidden tab is notified, a standing rule can be taken back, and a terminal takes the chat over alone', async () => {
    const page = await openChat(server.link, LAPTOP);
    // Headless Chromium never hides a page, and has nowhere to show notifications.
    await page.evaluate(() => {
      window.shown = [];
      window.Notification = class extends Notification {
        static permission = 'granted';
        constructor(title, options) {
          super(title, options);
          window.shown.push(title);
        }
      };
    });
    await finishing(page, () => say(page, 'mock:say remember pelican'));
    await page.evaluate(() => Object.defineProperty(document, 'hidden', { value: true }));
    await say(page, 'mock:bash touch a\u202eb');
    await expectText(prompt(page)).toContain('touch a⟨U+202E⟩b');
    await finishing(page, () => button(page, 'Always allow Bash').click());
    await expect
      .poll(() => page.evaluate(() => window.shown))
      .toEqual(['Claude is waiting for you', 'Claude has finished']);
    await expect.poll(() => page.title()).toMatch(/^●/);
    await button(page, 'Chat actions').click();
    await page.getByRole('menuitem', { name: 'Ask again before Bash' }).click();
    await say(page, 'mock:bash touch c');
    await finishing(page, () => button(page, 'Deny').click());

    await say(page, tool('Bash', { command: 'sleep 602; touch d', run_in_background: true }));
    await finishing(page, () => button(page, 'Allow').click());
    for (const answer of ['Cancel', 'End it']) {
      expect(server.sh('pgrep -fc "^sleep 602"')).toBe('1');
      await button(page, 'Chat actions').click();
      await page.getByRole('menuitem', { name: 'Continue in terminal' }).click();
      await button(page, answer).click();
    }
    await expectScreen(page).toContain('remember pelican');
    await page.getByText('This chat is open in a terminal.').waitFor();
    await say(page, 'mock:say back again');
    expect(await box(page).inputValue()).toBe('mock:say back again');
    await look(page, 'terminal');
    await endTerminals(server);
    await finishing(page, () => button(page, 'Send').click());
    await expectReply(page).toContain('back again');
  });

  test('a renamed folder is chosen anew, five large images are sent, and what was retracted, interrupted or failed says so', async () => {
    server.sh('mkdir /workspace/old');
    await server.chat().create({ cwd: 'old', title: 'Moved' });
    server.sh('mv /workspace/old /workspace/renamed');
    const page = await openChat(server.link, LAPTOP);
    await showChat(page, 'Moved');
    await finishing(page, () => say(page, 'mock:bash pwd'));
    await page.getByText('Claude did not get this').waitFor();
    await look(page, 'folder-gone');
    await button(page, 'Choose a folder').click();
    await button(page, 'renamed').click();
    await expect.poll(() => page.getByLabel('Path').inputValue()).toBe('/workspace/renamed');
    await button(page, 'Use this folder').click();
    await finishing(page, () => button(page, 'Send again').click());
    await expectReply(page).toContain('/workspace/renamed');

    // Decoders ignore what follows a PNG's end.
    const large = join(server.root, 'large.png');
    writeFileSync(large, Buffer.concat([await page.screenshot()], 5 * 1024 * 1024));
    await page.locator('.chat [type=file]').setInputFiles(Array(5).fill(large));
    await button(page, 'Remove the image').nth(4).waitFor();
    expect(await page.evaluate(() => dispatchEvent(new Event('beforeunload', { cancelable: true })))).toBe(false);
    await finishing(page, () => say(page, 'mock:info'));
    expect(JSON.parse(await replies(page).last().textContent()).images).toHaveLength(5);

    await finishing(page, () => say(page, 'mock:refuse'));
    await expectReply(page).toContain('second answer');
    expect(await page.getByText('first answer').count()).toBe(0);

    await say(page, 'mock:slow 1000 200');
    await expectText(page.locator('.chat-stream')).toContain('w0 w1');
    await say(page, 'mock:say behind it');
    await button(page, 'Take out of the queue').waitFor();
    server.sh('kill -KILL $(pgrep -f "^claude ")');
    await page.getByText('may not remember its unfinished reply').waitFor();
    await look(page, 'interrupted');
    await button(page, 'Send again').last().click();
    await expectReply(page).toMatch(/^behind it/);

    const other = server.chat();
    await other.say(await other.create({ title: 'Doomed' }), 'mock:status 400');
    await button(page, 'All chats').click();
    await page.getByRole('button', { name: /^Doomed Failed/ }).waitFor();
  });
});
