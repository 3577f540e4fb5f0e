// Ports and previews over plain HTTP, on `local`.
import { once } from 'node:events';
import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { needing } from '../support/needs.ts';
import { freePort, newServer, sharedServer } from '../support/server.ts';
import { startApp, Visitor, visit } from './support.ts';

needing(process.platform !== 'linux' && 'The supervisor needs Linux.')('previews', () => {
  const server = sharedServer({ profiles: { shell: { command: ['sh'] } } });
  const post = async (path, body, token = server.key) => (await server.api(`POST ${path}`, { body, token })).body;
  const metric = async (name) =>
    Number(new RegExp(`^sandterm_${name} (.*)`, 'm').exec((await server.api('GET /metrics')).body)[1]);
  const lastActive = async () => (await server.api('GET /api/admin/users')).body.users[0].sandbox.lastActiveAt;

  test("only the user's own ports are listed and reached", async () => {
    expect((await server.api('GET /api/ports')).body).toEqual({ ports: [] });
    const port = await freePort();
    const early = await visit(server, port);
    expect(await early.get()).toMatchObject({
      status: 502,
      body: expect.stringContaining(`listening on port ${port}`),
    });

    await startApp(server, { port, address: '::1' });
    expect((await server.api('GET /api/ports')).body).toEqual({ ports: [{ port, command: 'node' }] });
    expect((await early.get()).body).toContain('Hello');
    expect((await (await visit(server, server.port)).get('/healthz')).status).toBe(502);
    expect(
      (await early.get('/api/me', { headers: { 'x-forwarded-host': `127.0.0.1:${server.port}` } })).body,
    ).toContain('Hello');
    for (const bad of [{ port: 0 }, { port: 65_536 }, { port: '80' }, { port, path: 'x' }]) {
      expect((await post('/api/previews', bad)).code).toBe('INVALID_REQUEST');
    }
    const { token } = await post('/api/admin/users', { name: 'ann' });
    expect((await post('/api/previews', { port }, token)).message).toContain('ports.users');
  });

  test('a link works once, for one port, and is no credential', async () => {
    const { port } = await startApp(server);
    const { url } = await post('/api/previews', { port, path: '//elsewhere.test/a?b#c' });
    const [first, second] = [new Visitor(server, url), new Visitor(server, url)];
    const secret = first.url.searchParams.get('token');
    expect((await second.get('/', { headers: { cookie: `sandterm-preview=${secret}` } })).status).toBe(401);
    expect((await first.follow()).headers.location).toBe(`${first.url.origin}//elsewhere.test/a?b#c`);
    expect([(await second.follow()).status, (await second.get()).status, (await first.get()).status]).toEqual([
      401, 401, 200,
    ]);

    const other = await visit(server, port + 1);
    expect((await other.get('/', { headers: { cookie: first.cookie } })).status).toBe(401);
    expect((await server.api('GET /api/me', { token: first.cookie.split('=')[1] })).status).toBe(401);
    expect((await first.get('/seen')).body).not.toMatch(/[\da-f]{64}|sandterm/);
  });

  test('the app is at localhost, and its headers stay within its own name', async () => {
    const { port } = await startApp(server);
    const visitor = await visit(server, port);
    const { origin } = visitor.url;
    const own = `sandterm-${server.instanceId}`;
    const headers = {
      origin,
      referer: `${origin}/a`,
      cookie: `a=1; ${visitor.cookie}; ${own}=x`,
      'x-forwarded-email': 'a',
    };
    await visitor.get();
    const echo = JSON.parse((await visitor.get('/echo?%zz', { method: 'PROPFIND', headers })).body);
    const host = `localhost:${port}`;
    expect(echo).toMatchObject({ method: 'PROPFIND', url: '/echo?%zz' });
    expect(echo.headers).toMatchObject({ host, origin: `http://${host}`, referer: `http://${host}/a`, cookie: 'a=1' });
    expect(echo.headers).not.toHaveProperty('x-forwarded-email');
    expect((await visitor.get('/login')).headers).toMatchObject({
      location: `${origin}/`,
      'set-cookie': ['who=ada; SameSite=Lax'],
    });

    const further = ['clear-site-data', 'x-accel-redirect', 'nel', 'service-worker-allowed', 'set-cookie'];
    const query = new URLSearchParams([
      ...further.map((name) => [name, `${own}=1`]),
      ['cache-control', 'public, max-age=9'],
    ]);
    const answer = await visitor.get(`/headers?${query}`);
    expect(further.filter((name) => name in answer.headers)).toEqual([]);
    expect(answer.headers['cache-control']).toBe('max-age=9, private');
    for (const foreign of [{ origin: server.url }, { origin: 'null' }, { 'sec-fetch-site': 'same-site' }]) {
      expect((await visitor.get('/', { headers: foreign })).status).toBe(403);
    }
    await expect(once(visitor.socket({ origin: server.url }), 'open')).rejects.toThrow('403');
  });

  test('bodies stream both ways, and a broken answer is not passed off as whole', async () => {
    const visitor = await visit(server, (await startApp(server)).port);
    expect((await visitor.get('/upload', { method: 'POST', body: Buffer.alloc(5e6) })).body).toBe('5000000');
    const chunked = { method: 'DELETE', body: 'abc', headers: { 'transfer-encoding': 'chunked' } };
    expect((await visitor.get('/upload', chunked)).body).toBe('3');
    expect((await visitor.get('/download?mb=5')).body).toHaveLength(5 * 2 ** 20);
    await expect(visitor.get('/cut')).rejects.toThrow('aborted');
    expect(await visitor.get('/garbage')).toMatchObject({
      status: 502,
      body: expect.stringContaining('no HTTP answer'),
    });

    const pipelined = connect(server.port, '127.0.0.1');
    pipelined.write(`GET /events HTTP/1.1\r\nHost: ${visitor.url.host}\r\nCookie: ${visitor.cookie}\r\n\r\n`.repeat(3));
    await once(pipelined, 'data');
    pipelined.destroy();
    await expect.poll(() => metric('preview_requests')).toBe(0);
    expect(await metric('preview_bytes_total')).toBeGreaterThan(1e7);
  });

  test('connections are kept, and no request is lost to one that the app closes', async () => {
    const visitor = await visit(server, (await startApp(server)).port);
    await visitor.get('/echo');
    expect(JSON.parse((await visitor.get('/echo')).body).connections).toBe(1);
    for (const method of ['GET', 'GET', 'POST', 'POST', 'DELETE', 'GET']) {
      const answer = await visitor.get('/once', { method, body: method === 'POST' ? 'form' : undefined });
      expect([method, answer.body]).toEqual([method, 'answered']);
    }
  });

  test('an upgrade that is pipelined, or that the browser gives up on, leaves nothing behind', async () => {
    const visitor = await visit(server, (await startApp(server)).port);
    const head = (path) => `GET ${path} HTTP/1.1\r\nHost: ${visitor.url.host}\r\nCookie: ${visitor.cookie}\r\n`;
    const upgrade = `${head('/silent')}Connection: Upgrade\r\nUpgrade: websocket\r\n\r\n`;
    const open = () => connect(server.port, '127.0.0.1').on('error', () => {});
    const pipelined = open().resume();
    pipelined.write(`${head('/events')}\r\n${upgrade}`);
    await new Promise((resolve) => pipelined.on('close', resolve));
    await expect.poll(() => metric('preview_requests')).toBe(0);

    const impatient = open();
    impatient.write(upgrade);
    await expect.poll(() => metric('preview_requests')).toBe(1);
    impatient.destroy();
    await expect.poll(() => metric('preview_requests')).toBe(0);
  });

  test('traffic is activity and silence is not; all ends with the credential that opened it', async () => {
    const { port } = await startApp(server);
    const { id, token } = await post('/api/tokens', { label: 'laptop' });
    const visitor = await visit(server, port, token);
    const [events] = await once(visitor.request('/events').end(), 'response');
    expect(`${await once(events, 'data')}`).toBe('data: first\n\n');
    const socket = visitor.socket();
    expect((await once(socket, 'upgrade'))[0].headers).not.toHaveProperty('set-cookie');

    const before = await lastActive();
    await Promise.all([server.api('GET /api/ports'), visitor.get('/.sandterm/ready')]);
    expect(await lastActive()).toBe(before);
    socket.send('hello');
    expect(`${(await once(socket, 'message'))[0]}`).toBe('heard');
    expect(await lastActive()).toBeGreaterThan(before);

    const ends = [once(socket, 'close'), expect(text(events)).rejects.toThrow('aborted')];
    await Promise.all([...ends, server.api(`DELETE /api/credentials/${id}`)]);
    expect((await visitor.get()).status).toBe(401);
  });

  test('a share link lets anyone in until it expires or is revoked', async () => {
    const { port } = await startApp(server);
    const share = await post('/api/previews/shares', { port, label: 'Bob' });
    const [guest, another] = [new Visitor(server, share.url), new Visitor(server, share.url)];
    await Promise.all([guest.follow(), another.follow()]);
    expect((await another.get()).status).toBe(200);
    const { url, ...listed } = share;
    expect((await server.api('GET /api/previews/shares')).body.shares).toEqual([listed]);
    const socket = guest.socket();
    await once(socket, 'open');
    await Promise.all([once(socket, 'close'), server.api(`DELETE /api/previews/shares/${share.id}`)]);
    expect([(await guest.get()).status, (await guest.follow()).status]).toEqual([401, 401]);
    const { entries } = (await server.api('GET /api/admin/audit')).body;
    expect(entries.slice(0, 4).map(({ action }) => action.slice(8))).toEqual(['unshare', 'visit', 'visit', 'share']);

    const brief = new Visitor(server, (await post('/api/previews/shares', { port, expiresInSeconds: 1 })).url);
    await brief.follow();
    await expect.poll(async () => (await brief.get()).status).toBe(401);
    expect(server.log).not.toContain(guest.url.searchParams.get('token'));
  });

  test('an open socket does not hold up a stop, and a visit outlasts it', async () => {
    const { port } = await startApp(server);
    const visitor = await visit(server, port);
    await once(visitor.socket(), 'open');
    await server.stop();
    await server.start();
    await startApp(server, { port });
    expect((await visitor.get()).status).toBe(200);
  });

  test.each([
    [{ previews: { url: 'https://preview.example.com' } }, 'begins with *.'],
    [{ previews: { url: 'http://*.p.example.com' }, publicUrl: 'https://term.example.com' }, 'could set cookies'],
    [{ previews: { url: 'https://*.example.com' }, publicUrl: 'http://example.com' }, 'could set cookies'],
  ])('%j is refused', async (config, why) => {
    expect((await newServer(config).cli('user', 'list')).stderr).toContain(why);
  });
});
