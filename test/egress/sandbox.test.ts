// `network: allowlist` from inside a container, with real clients, and in the page. Every listener is on loopback.
import { execFileSync, spawn } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { checkNetwork } from '../../server/cli/doctor/network.ts';
import { metric } from '../remote/support.ts';
import { accessibilityFaults, openPage, PHONE, screenshot, withBrowser } from '../support/browser.ts';
import { startMockApi } from '../support/claude.ts';
import { useUpMemory } from '../support/memory.ts';
import { docker, withDocker } from '../support/needs.ts';
import { freePort, newServer } from '../support/server.ts';
import { PlainClient } from '../support/terminal-clients.ts';
import { ELSEWHERE, Internet, SITE } from './support.ts';

test('the local sandbox refuses an allow-list, and doctor warns a team of the open internet', async () => {
  const server = newServer({ sandbox: { network: 'allowlist' } });
  await expect(server.start()).rejects.toThrow('the local sandbox cannot enforce');
  const findings = (...people) => [
    ...checkNetwork({ config: { sandbox: { network: 'internet' }, auth: {} }, users: { list: () => people } }),
  ];
  expect(findings({})).toEqual([]);
  expect(findings({}, {})).toMatchObject([{ fix: expect.stringContaining('allowlist'), isOptional: true }]);
});

withDocker('network: allowlist', () => {
  let server: Internet;
  let [allow, api, ada, http, https, sshPort, gatewayPort] = [];
  const run = (command: string, who = server) => new PlainClient(who).run(`{ ${command}; } 2>&1`);
  const configure = (rules) =>
    server.configure({
      sandbox: { driver: 'docker', network: 'allowlist', egress: { allow: rules } },
      gateway: { apiKey: 'made-up', upstream: api.url, port: gatewayPort },
      profiles: { shell: { command: ['bash', '--norc'] } },
    });
  const refusedOf = async (who) => (await server.api('GET /api/egress', { token: who.key })).body.refused;
  const grant = (body) => server.api('POST /api/admin/egress', { body });

  beforeAll(async () => {
    server = new Internet();
    const sites = await server.prepare();
    api = await startMockApi(SITE);
    const sshd = createServer((client) => {
      const options =
        '-i -f /dev/null -h ~/.ssh/id_ed25519 -o AuthorizedKeysFile=.ssh/id_ed25519.pub -o StrictModes=no';
      const child = spawn('docker', ['exec', '-i', server.containerOf(), 'sh', '-c', `/usr/sbin/sshd ${options}`]);
      client.on('error', () => {}).pipe(child.stdin.on('error', () => {}));
      child.stdout.pipe(client);
    });
    [sshPort, gatewayPort, server.port] = [await server.listen(sshd), await freePort(), await freePort()];
    [http, https] = [`http://site.test:${server.ports.http}`, `https://site.test:${server.ports.https}`];
    const names = ['fickle.test', 'Bücher.test', 'proxied.test'].map((name) => `${name}:${server.ports.http}`);
    const own = [server.port, gatewayPort].map((port) => `127.0.0.1:${port}`);
    allow = [...sites, ...names, ...own, `${SITE}:${sshPort}`, api.url];
    configure(allow);
    await server.start();
    const { id, token } = (await server.api('POST /api/admin/users', { body: { name: 'ada' } })).body;
    ada = { id, key: token, port: server.port };
  });
  afterAll(async () => {
    await server.dispose();
    api.close();
  });

  test('curl and fetch reach a listed host under any spelling, and nothing goes round the proxy', async () => {
    expect(await run(`curl -s --noproxy '*' http://${SITE}:${server.ports.http}/hello; echo $?`)).toBe('7');
    expect(docker('inspect', '-f', '{{.HostConfig.NetworkMode}}', server.containerOf())).toBe('none');
    server.sh('cat >/tmp/ca.pem');
    const urls = [https, ...['SITE.test.', 'xn--bcher-kva.test'].map((name) => `http://${name}:${server.ports.http}`)];
    expect(await run(`curl -sS --cacert /tmp/ca.pem ${urls.map((url) => `${url}/hello`).join(' ')}`)).toBe(
      'hello'.repeat(3),
    );
    expect(await run(`seq 500000 | curl -sS -T - ${http}/echo | tail -1`)).toBe('500000');
    const script = `for (const url of process.argv.slice(1)) fetch(url).then((r) => r.text()).then(console.log)`;
    expect(await run(`NODE_EXTRA_CA_CERTS=/tmp/ca.pem node -e '${script}' ${http}/hello ${https}/hello`)).toBe(
      'hello\nhello',
    );
  });

  test('git clones over HTTPS and ssh, and npm and apt download', async () => {
    const made = server.sh(`mkdir /tmp/www; cd /tmp/www; mkdir package deb deb/DEBIAN
      ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/id_ed25519; echo 'StrictHostKeyChecking no' >~/.ssh/config
      echo '{"name":"tiny","version":"1.0.0"}' >package/package.json; tar czf tiny.tgz package
      git init -q repo; git -C repo -c user.name=a -c user.email=a@b commit -q --allow-empty -m first
      git -C repo update-server-info
      printf 'Package: tiny\nVersion: 1\nArchitecture: all\nMaintainer: a\nDescription: a\n' >deb/DEBIAN/control
      dpkg-deb -b deb tiny.deb >&2
      { cat deb/DEBIAN/control; echo Filename: tiny.deb; echo Size: $(wc -c <tiny.deb); echo SHA256: $(sha256sum <tiny.deb | cut -c-64); } >Packages
      tar c .`);
    execFileSync('tar', ['x', '--no-same-owner', '-C', server.www], { input: made });
    const versions = { '1.0.0': { name: 'tiny', version: '1.0.0', dist: { tarball: `${https}/tiny.tgz` } } };
    writeFileSync(
      join(server.www, 'tiny'),
      JSON.stringify({ name: 'tiny', 'dist-tags': { latest: '1.0.0' }, versions }),
    );

    const clone = (url, to) => `git clone -q ${url} ${to} && git -C ${to} log --format=%s`;
    expect(await run(`export GIT_SSL_CAINFO=/tmp/ca.pem; ${clone(`${https}/repo/.git`, 'a')}`)).toBe('first');
    expect(await run(clone(`ssh://${SITE}:${sshPort}/tmp/www/repo`, 'b'))).toMatch(/first$/);
    expect(await run('git clone git@unlisted.test:repo')).toContain('unlisted.test:22 is not on the allow-list');
    const npm = `npm install --no-audit --no-update-notifier --cafile /tmp/ca.pem --registry ${https} tiny`;
    expect(await run(npm)).toContain('added 1 package');
    const apt = 'apt-get -o Dir::Etc=/tmp/apt -o Dir::State::lists=/tmp/apt/lists -o Dir::Cache=/tmp/apt';
    server.sh(`mkdir -p /tmp/apt/lists/partial; echo 'deb [trusted=yes] ${http} ./' >/tmp/apt/sources.list`);
    expect(await run(`${apt} update && ${apt} download tiny && ls *.deb`)).toMatch(/tiny_1_all.deb$/);
  });

  test('Claude Code works through the gateway, and without it', async () => {
    const ask = (word) => `claude -p 'mock:say ${word}' </dev/null`;
    expect(await run(`${ask('one')}; ANTHROPIC_BASE_URL=${api.url} ${ask('two')}`)).toBe('one\ntwo');
    expect((await server.api('GET /api/usage')).body.usage).toMatchObject([{ requests: 1 }]);
  });

  test('an allowed name leads nowhere else: not by DNS, Host, a redirect or another spelling', async () => {
    const { http: port } = server.ports;
    const elsewhere = `${ELSEWHERE}:${port} is not a public address`;
    expect(await run(`curl -s http://fickle.test:${port}/hello{,}`)).toMatch(
      /^helloSandterm: fickle.test.* not a public/,
    );
    expect(await run(`curl -s -H 'Host: ${ELSEWHERE}:${port}' ${http}/hello`)).toBe('hello');
    expect(server.requests.at(-1).host).toBe(`site.test:${port}`);
    expect(await run(`curl -sL ${http}/away`)).toContain(elsewhere);
    for (const spelling of ['2130706435', '0x7f.3', '[::ffff:7f00:3]']) {
      expect(await run(`curl -s --request-target 'http://${spelling}:${port}/' ${http}`)).toContain(elsewhere);
    }
    expect(server.requests.filter(({ at }) => at === ELSEWHERE)).toEqual([]);
    const own = `curl -s --noproxy '' http://127.0.0.1:{${server.port},${gatewayPort}}/healthz | grep -c 'closed to sandboxes'`;
    expect(await run(own)).toBe('2');
  });

  test("the server's own proxy is asked for the address that was checked", async () => {
    expect(await run(`curl -sp http://proxied.test:${server.ports.http}/hello`)).toBe('hello');
    expect(server.askedOfProxy.at(-1)).toBe(`${SITE}:${server.ports.http} Basic ${btoa('ada:p@ss')}`);
  });

  test('a refusal is listed, a rule for one user opens it, and taking that back closes the connection', async () => {
    const curl = 'curl -s http://wanted.test/secret-path';
    expect(await run(curl, ada)).toMatch(/wanted.test:80 is not on the allow-list. Ask an admin/);
    expect(server.lookups).not.toContain('wanted.test');
    expect(await refusedOf(ada)).toEqual([{ host: 'wanted.test', port: 80, count: 1, lastAt: expect.any(Number) }]);
    expect((await grant({ allow: 'https://wanted.test/path' })).body.message).toContain('write wanted.test');
    expect((await grant({ allow: ELSEWHERE })).body.message).toContain('not a public address');
    expect((await grant({ allow: 'wanted.test', userId: 'nobody' })).status).toBe(404);

    const { id } = (await grant({ allow: 'WANTED.test', userId: ada.id })).body;
    expect((await grant({ allow: 'wanted.test.', userId: ada.id })).body.id).toBe(id);
    expect(await refusedOf(ada)).toEqual([]);
    expect([await run(curl, ada), await run(curl)]).toEqual(['by proxy', expect.stringContaining('Ask an admin')]);
    const download = new PlainClient(ada);
    download.type('curl -spN http://wanted.test/endless; echo ended $?\r');
    await download.sees('begun');
    expect((await server.api(`DELETE /api/admin/egress/${id}`)).status).toBe(204);
    await download.sees(/ended \d/);

    const audit = async () => JSON.stringify((await server.api('GET /api/admin/audit?search=wanted.test')).body);
    await expect.poll(audit).toMatch(/egress.connect.*"receivedBytes":[1-9]/);
    const recorded = (await audit()) + (await server.api('GET /metrics')).body;
    for (const action of ['allow', 'withdraw', 'refuse']) expect(recorded).toContain(`egress.${action}`);
    expect(recorded).toMatch(/sandterm_egress_received_bytes_total\{host="wanted.test"\} [1-9]/);
    expect(recorded + server.log).not.toContain('secret-path');
  });

  test('a user who has no room in the memory budget has 16 connections, and the rest wait until there is room', async () => {
    const script = `const open = [];
      for (let n = 0; n < 20; n++) { const each = net.connect(7779, "127.0.0.1");
      each.once("data", () => { console.log("open " + open.push(each)); if (open.length === 20) process.exit(); })
      .write("CONNECT site.test:${server.ports.http} HTTP/1.1\\r\\n\\r\\n") }`;
    const shell = new PlainClient(server);
    await shell.run(':');
    await expect.poll(() => metric(server, 'egress_open_connections')).toBe(0);
    const giveBack = await useUpMemory(server);
    shell.type(`node -e '${script.replaceAll('\n', ' ')}'\r`);
    await shell.sees(/open 16\s/);
    expect(await metric(server, 'egress_open_connections')).toBe(16);
    giveBack();
    await shell.sees(/open 20\s/);
  });

  test('a sandbox has 256 connections at most, and a reload closes those of a rule that has gone', async () => {
    const script = `let [open, dropped] = [0, 0]; const say = () => open + dropped >= 260 && console.log("open", open);
      for (let n = 0; n < 260; n++) net.connect(7779, "127.0.0.1").on("error", () => {}).on("data", () => say(open++))
      .on("close", () => say(dropped++)).write("CONNECT site.test:${server.ports.http} HTTP/1.1\\r\\n\\r\\n")`;
    const shell = new PlainClient(ada);
    shell.type(`node -e '${script.replaceAll('\n', ' ')}' | { head -1; cat >/dev/null; }; echo ended $?\r`);
    await shell.sees(/open \d+\s/);
    expect(shell.text).toContain('open 256');
    expect(await run(`curl -s ${http}/hello`)).toBe('hello');
    configure(allow.filter((rule) => !rule.startsWith('site.test')));
    expect(await server.cli('reload')).toMatchObject({ code: 0 });
    await shell.sees(/ended \d/);
    expect(await run(`curl -s ${http}/hello`)).toContain('not on the allow-list');
  });

  withBrowser('in the page', () => {
    test('a user sees a refusal at once, beside a chat, and an admin allows it with one click and takes that back', async () => {
      const [own, admin] = [
        await openPage(server.link.replace(server.key, ada.key), PHONE),
        await openPage(server.link),
      ];
      await own.getByRole('button', { name: /^Chat/ }).click();
      await admin.getByRole('button', { name: 'Menu', exact: true }).click();
      await admin.getByRole('menuitem', { name: 'Admin' }).click();
      await admin.getByRole('tab', { name: 'Network' }).click();
      await run('curl -s http://registry.packages.test/', ada);
      await own.getByRole('button', { name: 'Refused: registry.packages.test' }).waitFor();
      await screenshot(own, 'network-status-phone');
      await own.locator('.network-status').click();
      const row = (page, list) =>
        page.getByRole('region', { name: list }).locator('li', { hasText: 'registry.packages' });
      await row(own, 'Refused').waitFor();
      await row(admin, 'Refused').waitFor();
      await screenshot(own, 'network-phone');
      await screenshot(admin, 'network-admin');
      expect(await accessibilityFaults(admin)).toEqual([]);
      await admin.setViewportSize(PHONE.viewport);
      await screenshot(admin, 'network-admin-phone');

      await row(admin, 'Refused').getByRole('button', { name: 'Allow for this user' }).dblclick();
      await row(own, 'Allowed').waitFor();
      expect(await run('curl -s http://registry.packages.test/', ada)).toBe('by proxy');
      expect((await server.api('GET /api/admin/egress')).body.rules).toMatchObject([{ userId: ada.id }]);
      await row(admin, 'Allowed').getByRole('button', { name: 'Remove' }).click();
      await row(own, 'Allowed').waitFor({ state: 'detached' });
    });
  });
});
