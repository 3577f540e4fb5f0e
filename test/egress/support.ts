// Sites on loopback, a company's proxy that leads only to them, and a server whose names all resolve to loopback.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { createReadStream, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { connect } from 'node:net';
import { join, resolve } from 'node:path';
import { TestServer } from '../support/server.ts';

export const SITE = '127.0.0.2';
/** No rule names it. */
export const ELSEWHERE = '127.0.0.3';

export class Internet extends TestServer {
  www = join(this.root, 'www');
  requests = [];
  askedOfProxy: string[] = [];
  ports = { http: 0, https: 0 };
  private readonly listeners = [];

  async listen(listener, host = SITE, port = 0): Promise<number> {
    this.listeners.push(listener);
    await once(listener.listen(port, host), 'listening');
    return listener.address().port;
  }

  /** Starts the sites and the proxy, and returns the rules that allow `site.test`. */
  async prepare() {
    const [cert, key, hosts] = ['cert.pem', 'key.pem', 'hosts'].map((name) => join(this.root, name));
    const request = 'req -x509 -nodes -days 1 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=site.test -addext';
    const files = ['-out', cert, '-keyout', key];
    execFileSync('openssl', [...request.split(' '), 'subjectAltName=DNS:site.test', ...files], { stdio: 'pipe' });
    mkdirSync(this.www);
    writeFileSync(join(this.www, 'hello'), 'hello');
    const serve = (asked, reply) => this.serve(asked, reply);
    const tls = { cert: readFileSync(cert), key: readFileSync(key) };
    this.ports = {
      http: await this.listen(createServer(serve)),
      https: await this.listen(createTlsServer(tls, serve)),
    };
    await this.listen(createServer(serve), ELSEWHERE, this.ports.http);

    const proxy = createServer((asked, reply) => {
      this.askedOfProxy.push(`${asked.url} ${asked.headers['proxy-authorization']}`);
      reply.end('by proxy');
    }).on('connect', (asked, client) => {
      this.askedOfProxy.push(`${asked.url} ${asked.headers['proxy-authorization']}`);
      const site = connect(this.ports.http, SITE).on('error', () => {});
      client.on('error', () => site.destroy()).write('HTTP/1.1 200 OK\r\n\r\n');
      client.pipe(site).pipe(client);
    });
    const proxyUrl = `http://ada:p%40ss@127.0.0.1:${await this.listen(proxy, '127.0.0.1')}`;
    const names = { 'site.test': [SITE], 'xn--bcher-kva.test': [SITE], 'proxied.test': [SITE] };
    writeFileSync(hosts, JSON.stringify({ ...names, 'fickle.test': [SITE, ELSEWHERE] }));
    Object.assign(this.env, {
      NODE_OPTIONS: `--import ${resolve('test/egress/resolver.mjs')}`,
      HOSTS_FILE: hosts,
      HTTP_PROXY: proxyUrl,
      HTTPS_PROXY: proxyUrl,
      NO_PROXY: `127.0.0.1,${SITE},site.test,fickle.test,bücher.test`,
    });
    return Object.values(this.ports).flatMap((port) => [`site.test:${port}`, `${SITE}:${port}`]);
  }

  get lookups() {
    return readFileSync(`${this.env.HOSTS_FILE}.log`, 'utf8');
  }

  /** Runs a script in the owner's container, which must be running, with the sites' certificate as /tmp/ca.pem. */
  sh(script: string, input: string | Buffer = readFileSync(join(this.root, 'cert.pem'))) {
    return execFileSync('docker', ['exec', '-i', this.containerOf(), 'sh', '-ec', script], { input, stdio: 'pipe' });
  }

  override async dispose() {
    await super.dispose();
    for (const listener of this.listeners) listener.close().closeAllConnections?.();
  }

  private serve(asked, reply) {
    this.requests.push({ url: asked.url, host: asked.headers.host, at: asked.socket.localAddress });
    const { pathname } = new URL(asked.url, 'http://site');
    const file = join(this.www, pathname, pathname.endsWith('/') ? 'index.html' : '');
    if (pathname === '/endless') return void reply.write('begun\n');
    if (pathname === '/echo') return void asked.pipe(reply);
    if (pathname === '/away')
      return void reply.writeHead(302, { location: `http://${ELSEWHERE}:${this.ports.http}/hello` }).end();
    if (!existsSync(file)) return void reply.writeHead(404).end();
    createReadStream(file).pipe(reply.setHeader('content-type', file.endsWith('.html') ? 'text/html' : 'text/plain'));
  }
}
