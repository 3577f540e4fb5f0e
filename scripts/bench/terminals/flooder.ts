// The neighbour's browser, in a process of its own so that its parsing does not hold up the typist's.
// It reads a contender and a URL on each line and floods; an empty line stops it. It answers every line.
import { createInterface } from 'node:readline';
import { Client } from './client.ts';
import { FLOOD } from './floods.ts';
import type { Contender } from './protocols.ts';

const clients = new Map<string, Client>();
let flooding: Client | undefined;

for await (const line of createInterface(process.stdin)) {
  if (line) {
    const [contender, url]: [Contender, string] = JSON.parse(line);
    const client = clients.get(line) ?? new Client(contender, url);
    clients.set(line, client);
    await client.ready;
    const before = client.receivedBytes;
    client.begin(FLOOD);
    await client.until(() => client.receivedBytes - before > 100_000);
    flooding = client;
  } else {
    await flooding?.interrupt();
  }
  console.log();
}
process.exit();
