// The limits of previews, and the server's memory under a gigabyte each way.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { startApp, Visitor, visit } from '../previews/support.ts';
import { V1Client } from '../support/terminal-clients.ts';
import { DAY, MIB, MINUTE, plainServer, restartAhead, shared, started, times } from './support.ts';

const server = shared(plainServer());
const post = (path, body, to = server) => to.api(`POST /api/${path}`, { body });
const peakMib = () => Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${server.child.pid}/status`, 'utf8'))[1]) / 1024;

test('a gigabyte goes up and comes down in flat memory', async () => {
  const visitor = await visit(server, (await startApp(server)).port);
  const before = peakMib();
  const upload = Readable.from(Array(1024).fill(Buffer.alloc(MIB))).pipe(visitor.request('/upload', { method: 'PUT' }));
  expect(await text((await once(upload, 'response'))[0])).toBe(`${1024 * MIB}`);
  const afterUpload = peakMib();
  let bytes = 0;
  for await (const chunk of (await once(visitor.request('/download?mb=1024').end(), 'response'))[0])
    bytes += chunk.length;
  expect(bytes).toBe(1024 * MIB);
  console.log('peak memory in MiB, before, after the upload and after the download:', before, afterUpload, peakMib());
  expect(peakMib() - before).toBeLessThan(128);
}, 300_000);

test("512 requests are open at once, and guests do not use up their host's", async () => {
  const { port } = await startApp(server);
  const guest = new Visitor(server, (await post('previews/shares', { port })).body.url);
  await guest.follow();
  const open = [];
  while (open.length < 512) open.push((await once(guest.request('/events').end(), 'response'))[0]);
  expect(new Set(open.map(({ statusCode }) => statusCode))).toEqual(new Set([200]));
  expect([(await guest.get()).status, (await (await visit(server, port)).get()).status]).toEqual([429, 200]);
  for (const response of open) response.destroy();
  await expect.poll(async () => (await guest.get()).status).toBe(200);
});

test('the lowest 100 ports are listed', async () => {
  const terminal = new V1Client(server);
  await terminal.id();
  const serve =
    "for (let n = 101; n--; ) http.createServer((_, r) => r.end()).listen(0, '127.0.0.1', function () { console.log('<' + this.address().port + '>') })";
  terminal.type(`'${process.execPath}' -e "${serve}"\r`);
  const ports = () => [...terminal.text.matchAll(/<(\d+)>/g)].map(([, port]) => Number(port)).sort((a, b) => a - b);
  await expect.poll(ports).toHaveLength(101);
  expect((await server.api('GET /api/ports')).body.ports.map(({ port }) => port)).toEqual(ports().slice(0, 100));
  await server.api(`DELETE /api/terminals/${await terminal.id()}`);
});

test('200 of each kind of pass, for 2 minutes, 7 days and 30 days', async () => {
  const own = await started(plainServer());
  const make = async (path) =>
    new Visitor(own, (await post(path, { port: 1, expiresInSeconds: 7 * 86_400 }, own)).body.url);
  const isLetIn = async (visitor) => (await visitor.get()).status !== 401;
  const links = [];
  while (links.length < 201) links.push(await make('previews'));
  const [share] = await Promise.all(times(200, () => make('previews/shares')));
  expect((await post('previews/shares', { port: 1 }, own)).status).toBe(429);
  expect([(await links[0].follow()).status, (await links[1].follow()).status]).toEqual([401, 302]);
  await share.follow();
  await restartAhead(own, 2 * MINUTE);
  expect([(await links[200].follow()).status, await isLetIn(share)]).toEqual([401, true]);
  await restartAhead(own, 29 * DAY);
  expect([await isLetIn(links[1]), await isLetIn(share)]).toEqual([true, false]);
  await restartAhead(own, 30 * DAY);
  expect(await isLetIn(links[1])).toBe(false);
});
