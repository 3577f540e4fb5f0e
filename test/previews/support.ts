// A browser's part in a preview, by plain HTTP. Every request goes to the test's own server, under the preview's name.
import { once } from 'node:events';
import { request } from 'node:http';
import { resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import WebSocket from 'ws';
import { freePort } from '../support/server.ts';
import { V1Client } from '../support/terminal-clients.ts';

export const APP = resolve('test/previews/app.mjs');

export class Visitor {
  cookie = '';
  readonly url: URL;

  constructor(
    private readonly server,
    link: string,
  ) {
    this.url = new URL(link);
  }

  request(path: string, { headers = {}, method = 'GET' } = {}) {
    const all = { host: this.url.host, cookie: this.cookie, ...headers };
    return request({ host: '127.0.0.1', port: this.server.port, path, method, headers: all, agent: false });
  }

  async get(path = '/', { body = undefined, ...options } = {}) {
    const [response] = await once(this.request(path, options).end(body), 'response');
    return { status: response.statusCode, headers: response.headers, body: await text(response) };
  }

  async follow() {
    const answer = await this.get(this.url.pathname + this.url.search);
    this.cookie = answer.headers['set-cookie']?.[0].split(';')[0] ?? this.cookie;
    return answer;
  }

  socket(headers = {}) {
    const all = { host: this.url.host, cookie: this.cookie, origin: this.url.origin, ...headers };
    const socket = new WebSocket(`ws://127.0.0.1:${this.server.port}/`, { headers: all });
    onTestFinished(() => socket.on('error', () => {}).terminate());
    return socket;
  }
}

export async function visit(server, port: number, token = server.key) {
  const visitor = new Visitor(server, (await server.api('POST /api/previews', { token, body: { port } })).body.url);
  await visitor.follow();
  return visitor;
}

/** On `local`, in a terminal that ends with the test. */
export async function startApp(server, { port = 0, address = '127.0.0.1' } = {}) {
  port ||= await freePort();
  const terminal = new V1Client(server);
  const id = await terminal.id();
  onTestFinished(async () => void (await server.api(`DELETE /api/terminals/${id}`)));
  terminal.type(`'${process.execPath}' '${APP}' ${port} ${address}\r`);
  await terminal.sees('Serving');
  return { port, terminal };
}
