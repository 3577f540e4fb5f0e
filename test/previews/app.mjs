// An app to preview: `node app.mjs PORT [ADDRESS]`. It needs nothing but Node.js.
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';

const [port, address = '127.0.0.1'] = process.argv.slice(2);
const MEGABYTE = Buffer.alloc(2 ** 20, 'x');
/** All that it was ever sent, bodies aside. */
const seen = [];
let connections = 0;

const routes = {
  '/seen': (_, response) => response.end(JSON.stringify(seen)),
  '/echo': ({ url, method, headers }, response) => response.end(JSON.stringify({ url, method, headers, connections })),
  /** Answers with the headers that its query names. */
  '/headers': (_, response, query) => response.writeHead(200, [...query].flat()).end(),
  '/login': ({ headers }, response) =>
    response
      .writeHead(302, { 'set-cookie': 'who=ada; Domain=localhost; SameSite=Lax', location: `http://${headers.host}/` })
      .end(),
  '/events': (_, response) => response.writeHead(200, { 'content-type': 'text/event-stream' }).write('data: first\n\n'),
  '/cut': (request, response) => response.write('half', () => request.socket.destroy()),
  '/garbage': ({ socket }) => socket.end('SSH-2.0\r\n'),
  /** As an app that closes an idle connection just when a request is on its way. */
  '/once'({ socket }, response) {
    if (socket.wasUsed) socket.destroy();
    else response.end('answered');
    socket.wasUsed = true;
  },
  '/worker.js': (_, response) => response.writeHead(200, { 'content-type': 'text/javascript' }).end(),
  async '/upload'(request, response) {
    let bytes = 0;
    for await (const chunk of request) bytes += chunk.length;
    response.end(`${bytes}`);
  },
  async '/download'(_, response, query) {
    for (let left = Number(query.get('mb')); left > 0; left--)
      response.write(MEGABYTE) || (await once(response, 'drain'));
    response.end();
  },
};

function page({ headers }, response) {
  const who = /who=(\w+)/.exec(headers.cookie)?.[1] ?? 'nobody';
  response.writeHead(200, { 'content-type': 'text/html', 'x-frame-options': 'DENY' });
  response.end(
    `<title>App</title><h1>Hello, ${who}</h1><a href="/login">Log in</a> <input aria-label="Note" autofocus>`,
  );
}

createServer((request, response) => {
  const { pathname, searchParams } = new URL(`http://app${request.url}`);
  seen.push([request.url, ...request.rawHeaders].join(' '));
  (routes[pathname] ?? page)(request, response, searchParams);
})
  .on('connection', () => connections++)
  .on('upgrade', ({ url, headers, rawHeaders }, socket) => {
    seen.push(rawHeaders.join(' '));
    const accept = createHash('sha1').update(`${headers['sec-websocket-key']}258EAFA5-E914-47DA-95CA-C5AB0DC85B11`);
    socket.on('error', () => {}).on('data', () => socket.write(Buffer.from('\x81\x05heard', 'latin1')));
    socket.on('end', () => socket.end());
    if (url === '/silent') return;
    socket.write('HTTP/1.1 101 OK\r\nConnection: Upgrade\r\nUpgrade: websocket\r\nSet-Cookie: sandterm-preview=x\r\n');
    socket.write(`Sec-WebSocket-Accept: ${accept.digest('base64')}\r\n\r\n`);
  })
  .listen(Number(port), address, () => console.log(`Serving http://localhost:${port}/deep?a=1`));
