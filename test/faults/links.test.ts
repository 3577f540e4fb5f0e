// Sockets are cut and stalled at random, under the soak's own load.
import { expect, onTestFinished, test } from 'vitest';
import { seededRandom, troubleLinks } from '../../scripts/soak/links.ts';
import { User } from '../../scripts/soak/user.ts';
import { ClaudeServer } from '../support/claude.ts';
import { withDocker } from '../support/needs.ts';

const PATIENT = { timeout: 80_000 };

withDocker('sockets that are cut and stalled', () => {
  test('every line runs exactly once, every message is kept once, and no socket is left', async () => {
    const server = new ClaudeServer({ profiles: { shell: { command: ['bash', '--norc'] } } });
    onTestFinished(() => server.dispose());
    await server.start();
    const random = seededRandom(1);
    const user = new User(server, 'owner', server.key, { terminals: ['shell', 'shell', 'shell'], pauseMs: 50, random });
    onTestFinished(() => user.stop());
    user.start();
    const fewestLines = () => Math.min(...user.typists.map(({ confirmed }) => confirmed.length));
    await expect.poll(fewestLines, PATIENT).toBeGreaterThan(0);

    const links = troubleLinks([user], random, { everyMs: 60, longestStallMs: 300 });
    onTestFinished(links.stop);
    await expect
      .poll(() => fewestLines() > 20 && links.counts.cut > 20 && user.talker.succeeded > 0, PATIENT)
      .toBe(true);
    links.stop();
    await user.stop();

    for (const { confirmed } of user.typists) expect(confirmed).toEqual(confirmed.map((_, index) => index + 1));
    expect(await user.auditFiles()).toEqual({ linesLost: 0, linesDoubled: 0, uploadsLost: 0 });
    expect(await user.talker.audit()).toMatchObject({ lost: 0, doubled: 0, withoutOutcome: 0, unexplained: 0 });
    expect(user.notices).toEqual([]);
    await expect.poll(async () => (await server.api('GET /metrics')).body).toMatch(/^sandterm_sockets 0$/m);
  });
});
