// Seeded bad input on the terminal socket and the HTTP API: no crash, no hang, and no effect on a bystander.
import { once } from 'node:events';
import { request } from 'node:http';
import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { withDocker } from '../support/needs.ts';
import { sharedServer } from '../support/server.ts';
import { PlainClient, V1Client } from '../support/terminal-clients.ts';

const seeded = (numRuns: number) => ({ seed: 8, numRuns, endOnFailure: true });
const ODD_TEXTS = [
  '',
  ' ',
  '.',
  '..',
  '../..',
  '/',
  '\0',
  '\n',
  '\r\nx: y',
  '%',
  '-rf',
  '$(id)',
  "'",
  '\ud800',
  '__proto__',
];
const oddText = fc.oneof(
  fc.constantFrom(...ODD_TEXTS, 'constructor', '@chat:', '1e21', '-1', 'NaN', 'x'.repeat(300)),
  fc.string({ unit: 'binary' }),
  fc.string(),
);
const oddNumber = fc.oneof(fc.integer({ min: -2, max: 1002 }), fc.constantFrom(0.5, 2 ** 31, 2 ** 53, 1e308));
const oddValue = fc.oneof(oddText, oddNumber, fc.boolean(), fc.jsonValue({ maxDepth: 2 }));
const someOf = (fields) => fc.record(fields, { requiredKeys: [] });

const size = fc.integer({ min: 1, max: 200 });
const color = fc.constantFrom('#000000', '#FFffFF');
const frameType = fc.constantFrom('input', 'resize', 'ack', 'ping', 'colors', 'hello', '__proto__');
const frame = fc.oneof(
  fc.uint8Array({ maxLength: 200 }),
  oddText,
  fc
    .oneof(
      oddValue,
      someOf({
        type: frameType,
        data: oddValue,
        cols: oddValue,
        rows: oddValue,
        bytes: oddValue,
        foreground: oddValue,
      }),
      fc.record({ type: frameType, data: oddText, cols: oddNumber, rows: oddNumber, bytes: oddNumber }),
      fc.record({ type: frameType, data: oddText, cols: size, rows: size, foreground: color, background: color }),
    )
    .map((value) => JSON.stringify(value)),
);

withDocker('bad input', () => {
  const server = sharedServer({
    sandbox: { driver: 'docker', network: 'none', docker: { exec: 'api' } },
    // Input is never run: it goes to a program that only prints it back.
    profiles: { echo: { command: ['sh', '-c', 'stty raw -echo; echo ready; exec cat'] }, shell: { command: ['sh'] } },
  });

  /** The owner works in a terminal while `misbehave` runs as another user. */
  async function beside(misbehave: (key: string, bystander: V1Client) => Promise<unknown>, { admin = false } = {}) {
    const name = expect.getState().currentTestName;
    const { token } = (await server.api('POST /api/admin/users', { body: { name, admin } })).body;
    const bystander = new V1Client(server, { profile: 'shell' });
    const pid = await bystander.run('echo kept >file; echo $$');
    const snapshot = async () => (await server.api(`GET /api/terminals/${await bystander.id()}`)).body;
    const before = await snapshot();
    await misbehave(token, bystander);
    expect(await bystander.run('cat file; echo $$')).toBe(`kept\n${pid}`);
    expect(await snapshot()).toEqual(before);
    expect(server.log).not.toMatch(/"level":[56]0/);
  }

  test('sandterm.v1 answers a bad frame with an error, and goes on', () =>
    beside(async (key) => {
      const client = new V1Client({ port: server.port, key });
      client.terminal.options.logLevel = 'off';
      await client.sees('ready');
      await fc.assert(
        fc.asyncProperty(fc.array(frame, { minLength: 10, maxLength: 10 }), async (frames) => {
          for (const data of frames) client.socket.send(data);
          client.socket.ping();
          await Promise.race([once(client.socket, 'pong'), client.closed.then((why) => expect.fail(why.reason))]);
        }),
        seeded(150),
      );
      client.resize(80, 24);
      client.type('\x18\x1bcstill here');
      await client.sees('still here');
      const errors = client.frames.filter(({ type }) => type === 'error');
      expect(new Set(errors.map(({ code }) => code))).toEqual(new Set(['INVALID_FRAME']));
    }));

  test('the plain protocol closes at a bad frame, with the cause', () =>
    beside((key) =>
      fc.assert(
        fc.asyncProperty(fc.array(frame, { maxLength: 3 }), async (frames) => {
          const client = new PlainClient({ port: server.port, key });
          await client.opened;
          for (const data of [...frames, 'the end']) client.socket.send(data);
          expect(await client.closed).toEqual({ code: 1008, reason: expect.stringMatching(/^Invalid frame/) });
        }),
        seeded(30),
      ),
    ));

  test("any query gets a terminal or a refusal, and never another user's terminal", () =>
    beside(async (key, bystander) => {
      const theirs = await bystander.id();
      const value = fc.oneof(oddText, oddNumber, fc.constant(theirs));
      const query = someOf({ profile: value, terminal: value, cols: value, rows: value, client: value });
      await fc.assert(
        fc.asyncProperty(query, async (fields) => {
          const client = new V1Client({ port: server.port, key }, fields);
          const answer = () => client.frames.find(({ type }) => type === 'attached' || type === 'error');
          await expect.poll(answer, { interval: 2 }).toBeDefined();
          expect(answer().code).not.toBe('INTERNAL');
          expect(answer().terminalId).not.toBe(theirs);
          client.socket.terminate();
        }),
        seeded(60),
      );
    }));

  /** Values of the right shape as well as of any, so that the handlers are reached too. */
  function valueFor(schema) {
    const fields = Object.entries(schema.properties ?? {}).map(([name, field]) => [name, valueFor(field)]);
    const byType = { string: oddText, integer: oddNumber, boolean: fc.boolean() };
    const fitting = schema.enum ? fc.constantFrom(...schema.enum) : byType[schema.type];
    const arbitrary = fields.length ? fc.record(Object.fromEntries(fields)) : (fitting ?? oddText);
    return fc.oneof({ arbitrary, weight: 4 }, { arbitrary: oddValue, weight: 1 });
  }

  /** Unlike fetch, it sends the path as it is. */
  async function send(method, path, headers, body) {
    const sending = request({ port: server.port, host: '127.0.0.1', method, path, headers }).end(body);
    const [response] = await once(sending, 'response');
    return { status: response.statusCode, type: response.headers['content-type'], body: await text(response) };
  }

  test('no route of the OpenAPI description fails, and each refusal has a code and a message', async () => {
    const { paths } = (await server.api('GET /api/openapi.json')).body;
    const routes = Object.entries(paths).flatMap(([path, methods]) =>
      Object.entries(methods).map(([method, operation]) => ({ path, method: method.toUpperCase(), ...operation })),
    );
    expect(routes.length).toBeGreaterThan(30);
    const encode = (value) =>
      encodeURIComponent((typeof value === 'string' ? value : JSON.stringify(value)).toWellFormed());

    const walk = async (key, bystander) => {
      const own = await new V1Client({ port: server.port, key }).id();
      const [{ id: theirKey }] = (await server.api('GET /api/credentials')).body.credentials;
      const id = fc.oneof(oddText.map(encode), fc.constantFrom('%', '%ff', own, await bystander.id(), theirKey));
      const contentType = fc.constantFrom(...Array(6).fill('application/json'), 'text/plain', 'x', ';');
      // What ends the terminal or the sandbox goes last, so that the other routes find them there.
      const isLast = ({ method, path }) => Number(method === 'DELETE' || path.endsWith('/stop'));
      for (const { method, path, parameters = [], requestBody } of routes.sort((a, b) => isLast(a) - isLast(b))) {
        const inQuery = parameters.filter((parameter) => parameter.in === 'query');
        const query = fc.record(Object.fromEntries(inQuery.map(({ name, schema }) => [name, valueFor(schema)])));
        const json = valueFor(requestBody?.content['application/json'].schema ?? {}).map((value) =>
          JSON.stringify(value),
        );
        const body = fc.oneof(json, json, json, fc.uint8Array(), fc.constant(''));
        await fc.assert(
          fc.asyncProperty(fc.record({ id, query, body, contentType }), async (given) => {
            const search = Object.entries(given.query).map(([name, value]) => `${name}=${encode(value)}`);
            const url = `${path.replace(/\{\w+\}/, () => given.id)}?${search.join('&')}`;
            const hasBody = (requestBody || method === 'PUT') && given.body.length > 0;
            const framing = hasBody && {
              'content-type': given.contentType,
              'content-length': Buffer.byteLength(given.body),
            };
            const answer = await send(
              method,
              url,
              { authorization: `Bearer ${key}`, ...framing },
              hasBody ? given.body : undefined,
            );
            expect(answer.status, `${method} ${url}: ${answer.body}`).toBeLessThan(500);
            if (answer.status < 400 || method === 'HEAD') return;
            expect(JSON.parse(answer.body), `${method} ${url}`).toEqual({
              code: expect.any(String),
              message: expect.any(String),
            });
          }),
          seeded(requestBody ? 40 : parameters.length ? 12 : 1),
        );
      }
    };
    await beside(walk, { admin: true });
  });

  test('bytes that are hardly HTTP are refused', () =>
    beside(async (key) => {
      const head = [
        `GET /ws?token=${key}&terminal=none HTTP/1.1`,
        `Host: 127.0.0.1:${server.port}`,
        'Cookie: a=%ff',
        'Connection: Upgrade',
        'Upgrade: websocket',
        'Sec-WebSocket-Version: 13',
        'Sec-WebSocket-Protocol: sandterm.v1',
        'Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==',
        '\r\n',
      ].join('\r\n');
      await fc.assert(
        fc.asyncProperty(fc.nat(head.length), fc.nat(5), oddText, fc.uint8Array(), async (at, cut, odd, rest) => {
          const socket = connect(server.port, '127.0.0.1');
          socket.write(head.slice(0, at) + odd + head.slice(at + cut));
          expect(await text(socket.end(rest)).catch(() => '')).not.toMatch(/^HTTP\/1.1 5/);
        }),
        seeded(300),
      );
    }));
});
