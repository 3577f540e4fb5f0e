// A server whose terminals can be put to sleep without waiting for half a minute.
import { expect } from 'vitest';
import { SHELL } from '../supervisor/support.ts';
import { newServer } from '../support/server.ts';
import { V1Client } from '../support/terminal-clients.ts';

/** Prints its first argument, and its second after a line of input. Then it shows what it is sent. */
const inTwoParts = (...parts: string[]) => ({
  command: ['sh', '-c', 'stty -echo; printf "$1"; read -r _; stty raw; printf "$2"; cat -v', 'sh', ...parts],
});
const profiles = {
  shell: SHELL,
  kept: { ...SHELL, persist: true },
  cut: inTwoParts(
    '\\033]4;1;#102030\\007\\033[?2004h\\033[6nup \\342\\202',
    '\\254\\033]4;1;?\\007\\033]11;?\\007\\033[?2004$p',
  ),
};

export function sleepyServer(limits = {}) {
  const server = newServer({ profiles, limits, logLevel: 'debug' });
  server.env.NODE_OPTIONS = `--import=${new URL('sleep-signals.mjs', import.meta.url)}`;
  const newsOf = (id: string) =>
    server.log.split('\n').flatMap((line) => (line.includes(id) && /a screen (\w+)/.exec(line)?.[1]) || []);
  const isAsleep = (id: string) => newsOf(id).at(-1) === 'sleeps';
  const skipTime = () => server.child.kill('SIGUSR2');
  /** Its output may still be arriving, so time is skipped again and again. */
  async function putToSleep(id: string) {
    await expect.poll(() => isAsleep(id)).toBe(false);
    await expect.poll(() => skipTime() && isAsleep(id), { interval: 500 }).toBe(true);
  }
  return { server, newsOf, isAsleep, putToSleep };
}

export async function filled(server, query = {}, lines = 300) {
  const client = new V1Client(server, { profile: 'shell', ...query });
  await client.run(':');
  client.type(`printf '\\033]2;%s\\007' büild; seq ${lines}\r`);
  await client.sees(`${lines}\n$`);
  return { client, terminal: await client.id() };
}
