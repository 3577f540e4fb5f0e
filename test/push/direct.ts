// Run by push.slow.ts in an empty network namespace, where the address that it is given leads to this process alone.
import { writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { TestServer } from '../support/server.ts';
import { HOST, PushService } from './service.ts';

const [address] = process.argv.slice(2);
const [server, service, reached] = [new TestServer(), new PushService(), []];
await service.serve(server);
delete server.env.HTTPS_PROXY;
writeFileSync(server.env.HOSTS_FILE, JSON.stringify({ [HOST]: [address, '127.0.0.1'] }));
createServer((client) => {
  reached.push(client.localAddress);
  const inner = connect(service.port, '127.0.0.1');
  for (const socket of [client, inner]) socket.on('error', () => {});
  client.pipe(inner).pipe(client);
}).listen(443, '0.0.0.0');

await server.start();
const { subscription: body, messages } = service.device((await server.api('GET /api/push')).body.publicKey);
await server.api('PUT /api/push/subscription', { body });
const test = async () => (await server.api('POST /api/push/test', { body })).status;
const statuses = [await test(), await test()];
console.log(JSON.stringify({ statuses, reached, titles: messages().map(({ title }) => title) }));
await server.dispose();
process.exit();
