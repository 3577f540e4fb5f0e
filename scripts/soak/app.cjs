// The web app in each of the soak's sandboxes. Every answer begins with the sandbox's owner.
// `/` sends the body back. `/HOST:PORT` first sends it there through the proxy, and gives that answer or the refusal.
const { once } = require('node:events');
const { readFileSync } = require('node:fs');
const { createServer, request } = require('node:http');
const { text } = require('node:stream/consumers');

async function throughProxy(address, body) {
  const { hostname, port } = new URL(process.env.HTTP_PROXY);
  const [{ statusCode }, socket] = await once(
    request({ hostname, port, method: 'CONNECT', path: address }).end(),
    'connect',
  );
  socket.on('error', () => {});
  if (statusCode !== 200) {
    socket.destroy();
    return statusCode;
  }
  const [response] = await once(request({ method: 'POST', createConnection: () => socket }).end(body), 'response');
  return text(response);
}

createServer(async (asked, answer) => {
  try {
    const body = await text(asked);
    const reply = asked.url === '/' ? body : await throughProxy(asked.url.slice(1), body);
    answer.end(`${readFileSync('owner', 'utf8')}\n${reply}`);
  } catch (error) {
    answer.writeHead(500).end(error.message);
  }
}).listen(Number(process.argv[1]), '127.0.0.1');
