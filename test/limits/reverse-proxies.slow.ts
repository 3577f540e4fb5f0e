// The examples in docker/proxy, run by the real proxies with only names, ports and paths changed; and built-in TLS.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { connect } from 'node:tls';
import { expect, onTestFinished, test } from 'vitest';
import WebSocket from 'ws';
import { APP } from '../previews/support.ts';
import { expectScreen, LAPTOP, openPage, typeLine, withBrowser } from '../support/browser.ts';
import { makeCertificate } from '../support/certificate.ts';
import { missingProgram, needing } from '../support/needs.ts';
import { freePort, newServer } from '../support/server.ts';

const profiles = { shell: { command: ['sh'], env: { PS1: 'ready> ' } } };
const previewsAt = (port) => ({ previews: { url: `https://*.preview.localhost:${port}` } });
const example = (name, changes) =>
  Object.entries({ 'preview.example.com': 'preview.localhost', '/previews-': '/', ...changes }).reduce(
    (text, [from, to]) => text.replaceAll(from, to),
    [name, `previews.${name}`].map((file) => readFileSync(`docker/proxy/${file}`, 'utf8')).join('\n'),
  );

async function organisationAt(port): Promise<string> {
  const socket = connect({ port, servername: 'localhost', host: '127.0.0.1', rejectUnauthorized: false });
  await once(socket, 'secureConnect');
  const { subject } = socket.getPeerCertificate();
  socket.destroy();
  return subject.O ?? '';
}

async function startProxy(port, [program, ...args], HOME) {
  const proxy = spawn(program, args, { stdio: 'ignore', env: { PATH: process.env.PATH, HOME } });
  onTestFinished(() => proxy.kill() && once(proxy, 'close').then(() => {}));
  await expect.poll(() => organisationAt(port)).toBeDefined();
}

async function behindNginx(config = {}, changes = {}) {
  const port = await freePort();
  const publicUrl = `https://localhost:${port}/tools/term`;
  const server = newServer({ publicUrl, trustedProxies: ['127.0.0.1'], profiles, ...previewsAt(port), ...config });
  const { root } = server;
  server.env.NODE_EXTRA_CA_CERTS = makeCertificate(root).cert;
  await server.start();
  const places = { 'listen 443': `listen 127.0.0.1:${port}`, ':7777': `:${server.port}`, '/etc/ssl/sandterm': root };
  const site = example('nginx.conf', { ...places, '/var/log/nginx': root, ...changes });
  const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((kind) => `${kind}_temp_path ${root};`);
  const main = `daemon off; master_process off; pid ${root}/pid; events {} http { access_log off; ${temporary.join(' ')} ${site} }`;
  writeFileSync(join(root, 'nginx.conf'), main);
  await startProxy(port, ['nginx', '-e', 'stderr', '-c', join(root, 'nginx.conf')], root);
  return { server, publicUrl };
}

async function openShell(link) {
  const page = await openPage('about:blank', { ...LAPTOP, ignoreHTTPSErrors: true });
  const addresses = [];
  page
    .on('request', (request) => addresses.push(request.url()))
    .on('websocket', (socket) => addresses.push(socket.url()));
  await page.goto(link);
  await expectScreen(page).toContain('ready>');
  await typeLine(page, 'echo through$((0+1))');
  await expectScreen(page).toContain('through1');
  return { page, addresses };
}

async function openPreview(page) {
  const port = await freePort();
  await typeLine(page, `'${process.execPath}' '${APP}' ${port}`);
  await page.getByRole('button', { name: `Open port ${port} beside` }).click();
  await page.frameLocator('iframe').getByText('Log in').click();
  await page.frameLocator('iframe').getByText('Hello, ada').waitFor();
}

withBrowser('HTTPS', () => {
  needing(missingProgram('nginx'))('by nginx', () => {
    test('the page, its assets, the API and the sockets all stay under the prefix', async () => {
      const { server, publicUrl } = await behindNginx();
      const { page, addresses } = await openShell(`${publicUrl}#key=${server.key}`);
      expect(addresses.filter((url) => !url.replace(/^wss/, 'https').startsWith(publicUrl))).toEqual([]);
      expect(addresses.join()).toMatch(/term\/assets\/.*term\/api\/.*term\/ws\?/);
      expect(await page.context().cookies()).toMatchObject([{ path: '/tools/term', secure: true, httpOnly: true }]);
      await openPreview(page);
      expect(readFileSync(join(server.root, 'sandterm-previews.log'), 'utf8')).toContain('/.sandterm/open" 302');
      await page.close();
      await expect.poll(() => readFileSync(join(server.root, 'sandterm.log'), 'utf8')).toContain('/ws" 101');
      expect(readFileSync(join(server.root, 'sandterm.log'), 'utf8')).not.toContain('token');
    });

    test('both sockets outlast a short idle timeout, and their pings are not activity', async () => {
      const { server, publicUrl } = await behindNginx({ heartbeat: '500ms' }, { '120s': '2s' });
      const open = (path) => new WebSocket(`${publicUrl}/${path}?token=${server.key}`, { rejectUnauthorized: false });
      const sockets = [open('ws'), open('chat')];
      const pings = [0, 0];
      for (const [index, socket] of sockets.entries()) socket.on('ping', () => pings[index]++);
      await once(sockets[0], 'message');
      const lastActive = async () => (await server.api('GET /api/admin/users')).body.users[0].sandbox.lastActiveAt;
      const before = await lastActive();
      await expect.poll(() => Math.min(...pings)).toBeGreaterThan(8);
      expect(sockets.map(({ readyState }) => readyState)).toEqual([WebSocket.OPEN, WebSocket.OPEN]);
      expect(await lastActive()).toBe(before);
      for (const socket of sockets) socket.terminate();
    });

    test('a forwarded host that ends in :443 is accepted, and a mismatch is logged with both values', async () => {
      const forwarding = (host) => ({ 'X-Forwarded-Host $http_host': `X-Forwarded-Host ${host}` });
      const statusWith = async (host) => {
        const { server, publicUrl } = await behindNginx(
          { publicUrl: 'https://example.com/tools/term' },
          forwarding(host),
        );
        const page = await openPage('about:blank', { ignoreHTTPSErrors: true });
        return { server, status: (await page.request.get(`${publicUrl}/api/sign-in`)).status() };
      };
      expect((await statusWith('example.com:443')).status).toBe(200);
      const { server, status } = await statusWith('other.example');
      expect(status).toBe(403);
      await expect.poll(() => server.log).toMatch(/"got":"other.example".*https:\/\/example.com/);
    });

    test('the doctor tells a proxy that passes sockets from one that does not', async () => {
      const diagnose = async (changes) => {
        const { server } = await behindNginx(
          { sandbox: { driver: 'docker', docker: { host: 'unix:///absent' } } },
          changes,
        );
        return (await server.cli('doctor')).stdout;
      };
      const [good, bad] = [await diagnose({}), await diagnose({ 'proxy_set_header Upgrade': '#' })];
      for (const topic of ['public URL', 'previews']) {
        expect(good).toMatch(new RegExp(`^ok +${topic}: .* passes sockets`, 'm'));
        expect(bad).toMatch(new RegExp(`^FAIL +${topic}: .*\n +Fix: .*Upgrade`, 'm'));
      }
    });
  });

  needing(missingProgram('caddy'))('by Caddy', () => {
    test('the link opens a shell, and that a preview', async () => {
      const port = await freePort();
      const server = await newServer({
        publicUrl: `https://localhost:${port}`,
        trustedProxies: ['127.0.0.1'],
        profiles,
        ...previewsAt(port),
      }).start();
      makeCertificate(server.root);
      const file = join(server.root, 'Caddyfile');
      const quietly =
        '\tadmin off\n\tskip_install_trust\n\tauto_https disable_redirects\n\tdefault_bind 127.0.0.1\n\tlog {';
      const changes = {
        'term.example.com': `localhost:${port}`,
        ':7777': `:${server.port}`,
        '\tlog {': quietly,
        'preview.localhost {': `preview.localhost:${port} {`,
        '/etc/ssl/sandterm': server.root,
      };
      writeFileSync(file, example('Caddyfile', changes));
      await startProxy(port, ['caddy', 'run', '--config', file], server.home);
      await openPreview((await openShell(server.link)).page);
    });
  });

  test('built in: the link opens a shell, a renewed certificate is taken up, and a bad one is named', async () => {
    const server = newServer({ tls: { cert: 'cert.pem', key: 'key.pem' }, profiles });
    expect((await server.cli('--port', '0')).stderr).toMatch(/tls.cert and tls.key .*cert.pem/);
    makeCertificate(server.root, 'First');
    await server.start();
    expect(server.link).toMatch(/^https:/);
    await openShell(server.link);
    const [, ...healthCheck] = JSON.parse(/^ +CMD (.*)/m.exec(readFileSync('docker/Dockerfile', 'utf8'))[1]);
    expect(spawnSync(process.execPath, healthCheck, { env: { SANDTERM_PORT: `${server.port}` } }).status).toBe(0);
    makeCertificate(server.root, 'Renewed');
    await expect.poll(() => organisationAt(server.port)).toBe('Renewed');
  });
});
