// What must work on every operating system. It needs no sh and no engine, so GitHub runs it on macOS and Windows too.
import { expect, test } from 'vitest';
import { startServer } from '../support/server.ts';
import { V1Client } from '../support/terminal-clients.ts';

test('the page is served, and a terminal on the host takes input, has its size and reports its exit', async () => {
  const server = await startServer({ profiles: { node: { command: [process.execPath] } } });
  expect((await server.api('GET /')).status).toBe(200);
  const client = new V1Client(server, { cols: 91, rows: 27 });
  await client.sees('>');
  client.type("process.stdout.getWindowSize().join('x')\r");
  await client.sees('91x27');
  client.type('process.exit(7)\r');
  expect(await client.frame('exit')).toMatchObject({ code: 7 });
});
