// Reads recordings as a user would, and replays them in an emulator of the test's own.
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import headless from '@xterm/headless';
import { expect } from 'vitest';
import { V1Client } from '../support/terminal-clients.ts';

export const SHELL = { command: ['bash', '--norc'], env: { PS1: 'ready$ ' } };
export const PROFILES = { shell: SHELL, audited: { ...SHELL, record: true, persist: true } };

export async function openTerminal(server, profile: string, key = server.key) {
  const client = new V1Client({ port: server.port, key }, { profile });
  await client.sees('ready$');
  return { client, id: await client.id() };
}

/** Every line must be whole, and time must not go back. */
export function parseCast(file: string) {
  expect(file.at(-1)).toBe('\n');
  const [header, ...events] = file
    .slice(0, -1)
    .split('\n')
    .map((line) => JSON.parse(line));
  expect(events.findIndex(([at], index) => index > 0 && at < events[index - 1][0])).toBe(-1);
  const dataOf = (wanted) => events.filter(([, code]) => code === wanted).map(([, , data]) => data);
  return { file, header, events, output: dataOf('o').join(''), markers: dataOf('m'), sizes: dataOf('r') };
}

export async function castOf(server, id: string, token = server.key) {
  const { status, body } = await server.api(`GET /api/recordings/${id}`, { token });
  expect(status, JSON.stringify(body).slice(0, 200)).toBe(200);
  return parseCast(body);
}

/** Oldest first. */
export async function recordingsOf(server, terminalId?: string, token = server.key) {
  const { recordings } = (await server.api('GET /api/recordings', { token })).body;
  return recordings.filter((each) => !terminalId || each.terminalId === terminalId).reverse();
}

export const lastCastOf = async (server, terminalId?: string) =>
  castOf(server, (await recordingsOf(server, terminalId)).at(-1).id);

/** The screen at its end. */
export async function replay({ header, events }): Promise<string> {
  const terminal = new headless.Terminal({ cols: header.width, rows: header.height, allowProposedApi: true });
  for (const [, code, data] of events) {
    if (code === 'o') terminal.write(data);
    if (code === 'r') terminal.write('', () => terminal.resize(...data.split('x').map(Number)));
  }
  await new Promise<void>((done) => terminal.write('', done));
  return screenOf(terminal);
}

/** What it prints. */
export function playWithAsciinema({ root, env }, { file }): string {
  const path = join(root, 'played.cast');
  writeFileSync(path, file);
  return execFileSync('asciinema', ['play', '--speed', '1000', path], { env, encoding: 'utf8', maxBuffer: 2 ** 26 });
}

export function screenOf({ rows, buffer: { active } }): string {
  return Array.from({ length: rows }, (_, y) => active.getLine(active.baseY + y).translateToString(true)).join('\n');
}

export const numbersIn = (output: string) => [...output.matchAll(/^n(\d+)é\r$/gm)].map(([, digits]) => Number(digits));
export const upTo = (count: number) => Array.from({ length: count }, (_, index) => index + 1);
