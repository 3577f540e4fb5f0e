// The limits of paths, listings and transfers.
import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { filesOf } from '../files/support.ts';
import { plainServer, shared, times } from './support.ts';

const server = shared(plainServer());

test('a path: 4,096 characters, and 255 bytes a name', async () => {
  const { list, put } = filesOf(server);
  const statusAt = async (chars) => (await list('.'.padEnd(chars, '/'))).status;
  expect([await statusAt(4096), await statusAt(4097)]).toEqual([200, 400]);
  const name = '界'.repeat(85);
  expect([(await put(name, 'x')).status, (await put(`${name}x`, 'x')).status]).toEqual([201, 400]);
});

test('a listing: 10,000 entries, even with the longest names', async () => {
  const { list, sh } = filesOf(server);
  const listed = async () => list('many').then(({ body }) => [body.entries.length, body.truncated]);
  sh('mkdir many && cd many && seq -f %0255g 10000 | xargs touch');
  expect(await listed()).toEqual([10_000, false]);
  sh('touch many/more');
  expect(await listed()).toEqual([10_000, true]);
});

test('a listing: 4 MiB, where each link counts twice', async () => {
  const { list, sh } = filesOf(server);
  const link = (from, to) =>
    sh(`mkdir -p links && seq -f "$PWD/many/%0255g" ${from} ${to} | xargs sh -c 'ln -s "$@" links' sh`);
  link(1, 7400);
  expect((await list('links')).body.truncated).toBe(false);
  link(7401, 7700);
  expect((await list('links')).body.truncated).toBe(true);
});

test('transfers at once: 32', async () => {
  const { list, open, sh } = filesOf(server);
  sh('mkdir busy');
  const underWay = (count) => expect.poll(() => readdirSync(`${server.home}/busy`).length).toBe(count);
  const uploads = times(32, (index) => open(`busy/${index}`, 2));
  await underWay(32);
  expect((await list('.')).status).toBe(429);
  const answers = await Promise.all(uploads.map((upload) => upload.end('x').answer));
  expect(answers.map(({ status }) => status)).toEqual(times(32, () => 201));
  expect((await list('.')).status).toBe(200);
});
