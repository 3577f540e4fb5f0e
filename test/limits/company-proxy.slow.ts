// The gateway, and the server's other calls to the outside, behind a company's proxy.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, request } from 'node:http';
import https from 'node:https';
import { connect } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { Oidc } from '../../server/auth/oidc.ts';
import { API_KEY, message, startUpstream } from '../gateway/support.ts';
import { makeCertificate } from '../support/certificate.ts';
import { missingProgram, needing } from '../support/needs.ts';
import { newServer, type TestServer } from '../support/server.ts';
import { PlainClient } from '../support/terminal-clients.ts';

const LOGIN = 'ada:made-up-password';

async function listen(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return server.address().port;
}

/** It wants a login, and reaches nothing but `port` on loopback. */
async function startProxy(port: number) {
  const seen: string[] = [];
  const admits = ({ method, url, headers }) =>
    seen.push(`${method} ${url}`) && headers['proxy-authorization'] === `Basic ${btoa(LOGIN)}`;
  const proxy = createServer((incoming, response) => {
    if (!admits(incoming)) return void response.writeHead(407).end();
    const { method, headers } = incoming;
    const options = { host: '127.0.0.1', port, method, headers, path: new URL(incoming.url).pathname };
    incoming.pipe(request(options, (reply) => reply.pipe(response.writeHead(reply.statusCode, reply.headers))));
  });
  proxy.on('connect', (incoming, socket) => {
    socket.on('error', () => {});
    if (!admits(incoming)) return void socket.end('HTTP/1.1 407 Log in\r\n\r\n');
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    socket.pipe(connect(port, '127.0.0.1').on('error', () => {})).pipe(socket);
  });
  return { seen, address: `127.0.0.1:${await listen(proxy)}` };
}

/** Restarts the server with these variables, and posts to its gateway from a terminal. curl obeys the variables too. */
async function post(server: TestServer, env: Record<string, string>) {
  await server.stop();
  Object.assign(server.env, env);
  const flags = `-s -H "x-api-key: $ANTHROPIC_AUTH_TOKEN" -d '${message('mock:say hello', false)}'`;
  return new PlainClient(await server.start()).run(`curl ${flags} $ANTHROPIC_BASE_URL/v1/messages; echo`);
}

const configFor = (upstream: string) => ({
  profiles: { shell: { command: ['sh'] } },
  gateway: { apiKey: API_KEY, upstream, port: 0 },
});

test("the identity provider is asked through the company's proxy", async () => {
  const provider = createServer((_, response) => {
    response.setHeader('content-type', 'application/json').end(JSON.stringify({ issuer }));
  });
  const port = await listen(provider);
  const issuer = `http://127.0.0.1:${port}`;
  const { seen, address } = await startProxy(port);
  await new Oidc({ issuer, clientId: 'a' }, { HTTP_PROXY: `http://${LOGIN}@${address}` }).discover();
  expect(seen).toEqual([`GET ${issuer}/.well-known/openid-configuration`]);
});

needing(missingProgram('curl') || missingProgram('openssl'))("behind a company's proxy", () => {
  test('the upstream is reached through HTTPS_PROXY, and a wrong one is named without its password', async () => {
    const server = newServer();
    const { cert, key } = makeCertificate(server.root);
    const secure = https.createServer({ cert: readFileSync(cert), key: readFileSync(key) }, ({ headers }, response) =>
      response.end(`has the key: ${headers['x-api-key'] === API_KEY}`),
    );
    const port = await listen(secure);
    const { seen, address } = await startProxy(port);
    server.configure(configFor(`https://localhost:${port}`));

    const reply = await post(server, { HTTPS_PROXY: `http://${LOGIN}@${address}`, NODE_EXTRA_CA_CERTS: cert });
    expect([reply, seen]).toEqual(['has the key: true', [`CONNECT localhost:${port}`]]);
    expect(await post(server, { HTTPS_PROXY: `http://${LOGIN}-not@${address}` })).toMatch(/Proxy.*407/);
    expect(await post(server, { HTTPS_PROXY: `http://${LOGIN}@[` })).toContain('HTTPS_PROXY or HTTP_PROXY is not');
    expect(server.log).not.toContain('made-up-password');
  });

  test("a program's own call to the gateway goes around it, and NO_PROXY holds", async () => {
    const upstream = await startUpstream();
    onTestFinished(upstream.close);
    const { seen, address } = await startProxy(Number(new URL(upstream.url).port));
    const server = newServer(configFor(upstream.url));

    expect(await post(server, { http_proxy: `${LOGIN}@${address}`, NO_PROXY: 'intranet' })).toContain('hello');
    expect(await new PlainClient(server).run('echo $no_proxy $NO_PROXY')).toBe('intranet,127.0.0.1 intranet,127.0.0.1');
    expect(await post(server, { NO_PROXY: 'intranet,127.0.0.1' })).toContain('hello');
    expect(seen).toEqual([`POST ${upstream.url}/v1/messages`]);
  });
});
