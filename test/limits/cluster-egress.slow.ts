// `network: allowlist` in a Pod. The test cluster enforces no NetworkPolicy, so this covers the proxy and the label alone.
import { expect, onTestFinished, test } from 'vitest';
import { ELSEWHERE, Internet } from '../egress/support.ts';
import { missingCluster, missingImage, openNamespace, recycleVolumes, SERVER_IMAGE } from '../support/cluster.ts';
import { needing, SANDBOX_IMAGE } from '../support/needs.ts';
import { PlainClient } from '../support/terminal-clients.ts';

needing(missingCluster || missingImage(SERVER_IMAGE) || missingImage(SANDBOX_IMAGE))('an allow-list in a Pod', () => {
  test('reaches a listed host, refuses another, and has the label that the chart grants nothing to', async () => {
    const [namespace] = await Promise.all([openNamespace(), recycleVolumes()]);
    const server = new Internet();
    onTestFinished(() => server.dispose().finally(namespace.close));
    const egress = { allow: await server.prepare() };
    const images = { image: SANDBOX_IMAGE, supervisor: true, supervisorImage: SERVER_IMAGE };
    server.configure({
      sandbox: namespace.settings({ ...images, network: 'allowlist', egress }),
      profiles: { shell: { command: ['bash', '--norc'] } },
    });
    await server.start();
    const curl = (url) => new PlainClient(server).run(`curl -sSL ${url} 2>&1`);
    const site = `http://site.test:${server.ports.http}`;

    expect(await curl(`${site}/hello`)).toBe('hello');
    expect(await curl(`${site}/away`)).toContain(`${ELSEWHERE}:${server.ports.http} is not a public address`);
    expect(await curl('http://wanted.test/')).toContain('wanted.test:80 is not on the allow-list');
    expect((await server.api('GET /api/egress')).body.refused).toContainEqual(
      expect.objectContaining({ host: 'wanted.test', port: 80 }),
    );
    expect(await namespace.kubectl('get', 'pods', '-l', 'sandterm.network=allowlist', '-o', 'name')).toMatch(/^pod\//);
  });
});
