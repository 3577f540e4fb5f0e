// Runs in the sandbox: a connection through the proxy that HTTPS_PROXY names.
import http = require('node:http');
import net = require('node:net');

type Done = (error: Error | null, socket?: net.Socket) => void;

function tunnel(host: string, port: number, done: Done): void {
  // biome-ignore lint/style/noProcessEnv: this is the sandbox's environment, not the server's
  const { HTTPS_PROXY, NO_PROXY = '' } = process.env;
  if (!HTTPS_PROXY || NO_PROXY.split(',').includes(host)) {
    const socket = net.connect(port, host, () => done(null, socket.off('error', done))).once('error', done);
    return;
  }
  const path = `${net.isIPv6(host) ? `[${host}]` : host}:${port}`;
  http
    .request(HTTPS_PROXY, { method: 'CONNECT', path, headers: { host: path }, agent: false })
    .on('error', done)
    .on('connect', ({ statusCode, statusMessage }, socket, early) => {
      socket.unshift(early);
      if (statusCode === 200) return done(null, socket.setNoDelay(true));
      socket.destroy();
      done(new Error(statusMessage));
    })
    .end();
}

export = tunnel;
