// Runs in the sandbox, before every Node.js program: sends `fetch` through the proxy where NODE_USE_ENV_PROXY is unknown.
// It loads nothing until the first call, and any version of Node.js must be able to parse it.
type Socket = import('node:net').Socket;
type Agent = { constructor: new (options: { connect: typeof connect }) => Agent };
interface Destination {
  hostname: string;
  port: string;
  protocol: string;
}

/** Where undici, which is Node's `fetch`, keeps the object that makes its connections. */
const DISPATCHER = Symbol.for('undici.globalDispatcher.1');
const globals = globalThis as typeof globalThis & { [DISPATCHER]?: Agent };

function connect({ hostname, port, protocol }: Destination, done: (error: Error | null, socket?: Socket) => void) {
  const tunnel: typeof import('./tunnel.cjs') = require('./tunnel.cjs');
  const [host, isTls] = [hostname.replace(/[[\]]/g, ''), protocol === 'https:'];
  tunnel(host, Number(port) || (isTls ? 443 : 80), (error, socket) => {
    if (!socket || !isTls) return done(error, socket);
    const servername = require('node:net').isIP(host) ? undefined : host;
    const secured = require('node:tls').connect({ socket, host, servername, ALPNProtocols: ['http/1.1'] });
    secured.once('error', done).once('secureConnect', () => done(null, secured.off('error', done)));
  });
}

function useProxy(): void {
  // This loads undici.
  new Headers();
  const agent = globals[DISPATCHER];
  // Any other kind was chosen by the program, or by a Node.js that knows the proxy.
  if (agent && agent.constructor.name === 'Agent') globals[DISPATCHER] = new agent.constructor({ connect });
}

const plainFetch = globals.fetch;
let isFirstCall = true;
if (typeof plainFetch === 'function') {
  globals.fetch = function fetch(input, init) {
    if (isFirstCall) useProxy();
    isFirstCall = false;
    return plainFetch(input, init);
  };
}
