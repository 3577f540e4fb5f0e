// What needs no cluster: the chart's templates, and a config that leads nowhere.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { parse, parseAllDocuments } from 'yaml';
import { loadConfig } from '../../server/config/load.ts';
import { createDriver } from '../../server/sandbox/drivers/index.ts';
import { podManifest } from '../../server/sandbox/drivers/kubernetes/manifests.ts';
import { parseUsage } from '../../server/sandbox/drivers/kubernetes/usage.ts';
import { missingProgram, needing } from '../support/needs.ts';
import { freePort } from '../support/server.ts';

const folder = mkdtempSync(join(tmpdir(), 'sandterm-'));
afterAll(() => rmSync(folder, { recursive: true }));

function file(name: string, content: string) {
  writeFileSync(join(folder, name), content);
  return join(folder, name);
}

const driverFor = async (sandbox) =>
  createDriver('kubernetes', loadConfig({ dataDir: folder, env: { HOME: folder }, settings: { sandbox } }), 'test');

test('a missing or broken kubeconfig is named, and never quoted', async () => {
  await expect(driverFor({})).rejects.toThrow(/Cannot use the kubeconfig: .*\.kube\/config/);
  const kubeconfig = file('broken', 'users: [{ user: { token: canary }\n}}');
  const { message } = await driverFor({ kubernetes: { kubeconfig } }).catch((error) => error);
  expect(message).toMatch(/^Cannot use the kubeconfig/);
  expect(message).not.toContain('canary');
});

test('an unknown context, a host workspace and an API server that is down are named', async () => {
  const kubeconfig = file(
    'down',
    `{ current-context: a, contexts: [{ name: a, context: { cluster: a, user: a } }], users: [{ name: a, user: {} }],
       clusters: [{ name: a, cluster: { server: "https://127.0.0.1:${await freePort()}" } }] }`,
  );
  await expect(driverFor({ kubernetes: { kubeconfig, context: 'b' } })).rejects.toThrow('"b" names no cluster');
  await expect(driverFor({ driver: 'kubernetes', workspace: folder, kubernetes: { kubeconfig } })).rejects.toThrow(
    'cannot mount a folder',
  );
  const driver = await driverFor({ kubernetes: { kubeconfig } });
  const message = 'Cannot reach the Kubernetes API server: ECONNREFUSED.';
  const settings = loadConfig({ dataDir: folder, env: {} }).sandbox;
  await expect(driver.start({ id: 'owner', settings }, () => {})).rejects.toThrow(message);
  await expect(driver.spawn('owner', { argv: ['true'] })).rejects.toThrow(message);
  expect((await driver.diagnose('owner')).message).toBe(message);
  driver.close();
});

test('usage is read from either version of cgroups', () => {
  const v2 = 'cpu.stat:usage_usec 1500000\nmemory.current:900\nmemory.stat:inactive_file 200\n';
  const v1 = 'cpuacct/cpuacct.usage:1500000000\nmemory/memory.usage_in_bytes:900\nmemory/memory.stat:inactive_file 200';
  expect([v2, v1].map(parseUsage)).toEqual(Array(2).fill({ cpuSeconds: 1.5, memoryBytes: 700 }));
  expect(() => parseUsage('')).toThrow('does not show');
});

needing(missingProgram('helm'))('the chart', () => {
  function render(values = {}) {
    const args = ['template', 'sandterm', 'docker/helm', '-n', 'sandterm', '-f', '-'];
    const text = execFileSync('helm', args, { input: JSON.stringify(values), encoding: 'utf8', stdio: 'pipe' });
    return parseAllDocuments(text).map((document) => document.toJS());
  }

  test.each([
    [{ replicas: 2 }, 'replicas must be 1'],
    [{ sandboxes: { namespace: 'sandterm' } }, "must not be the release's"],
    [{ config: { sandbox: { kubernetes: { namespace: 'a' } } } }, 'Set sandboxes.namespace'],
    [{ config: { gateway: { apiKey: 'made-up' } } }, 'Put the credential in a Secret'],
    [{ config: { secrets: { key: 'made-up' } } }, 'Put the credential in a Secret'],
    [{ secrets: { SANDTERM_GATEWAY_API_KEY: 'made-up' } }, 'must refer to a Secret'],
    [{ config: { profiles: { b: { command: ['sh'] }, a: { command: ['sh'] } } } }, 'defaultProfile must name'],
    [{ config: { sandbox: { network: 'allowlist' } }, networkPolicy: { enabled: false } }, 'needs networkPolicy'],
    [
      { config: { templates: { a: { network: 'Allowlist' } } }, networkPolicy: { enabled: false } },
      'needs networkPolicy',
    ],
    [{ ingress: { enabled: true } }, 'ingress.host is needed'],
  ])('refuses %j', (values, message) => {
    expect(() => render(values)).toThrow(message);
  });

  test('gives the wildcard of previews a rule and a certificate', () => {
    const ingress = { enabled: true, host: 'term.example', previewsHost: '*.apps.example', previewsTlsSecret: 'apps' };
    const { rules, tls } = render({ ingress }).find(({ kind }) => kind === 'Ingress').spec;
    expect(rules).toEqual([rules[0], { ...rules[0], host: '*.apps.example' }]);
    expect(tls).toEqual([{ hosts: ['*.apps.example'], secretName: 'apps' }]);
  });

  test('writes a config that the server accepts', () => {
    const tolerations = [{ key: 'sandboxes', operator: 'Exists', effect: 'NoExecute', tolerationSeconds: 60 }];
    const { data } = render({
      ingress: { enabled: true, host: 'term.example', previewsHost: '*.apps.example' },
      gatewayService: { enabled: true },
      config: { gateway: { dailyTokens: 50_000_000 }, sandbox: { cpus: 0.5, kubernetes: { tolerations } } },
    }).find(({ kind }) => kind === 'ConfigMap');
    expect(loadConfig({ env: {}, config: file('chart.yaml', data['sandterm.yaml']) })).toMatchObject({
      publicUrl: 'https://term.example',
      previews: { url: 'https://*.apps.example' },
      gateway: { dailyTokens: 50_000_000, url: 'http://sandterm-gateway.sandterm.svc:7778' },
      sandbox: {
        driver: 'kubernetes',
        supervisorImage: 'sandterm-server',
        cpus: 0.5,
        kubernetes: { namespace: 'sandterm-sandboxes', tolerations },
      },
    });
  });

  test.each([
    { sandbox: { network: 'allowlist' } },
    { templates: { open: { cpus: 1 }, closed: { network: 'allowlist' } } },
  ])("with %j, keeps the server's Service off the allow-list, and the gateway on the link", (config) => {
    const values = { gatewayService: { enabled: true }, config };
    const { data } = render(values).find(({ kind }) => kind === 'ConfigMap');
    expect(parse(data['sandterm.yaml']).sandbox.egress.deny).toEqual(['sandterm.sandterm.svc:7777']);
    expect(loadConfig({ env: {}, config: file('allowlist.yaml', data['sandterm.yaml']) }).gateway.url).toBeUndefined();
  });

  test("passes annotations on to the sandboxes' Pods, as text", () => {
    const values = { config: { sandbox: { kubernetes: { podAnnotations: { 'karpenter.sh/do-not-disrupt': true } } } } };
    const { data } = render(values).find(({ kind }) => kind === 'ConfigMap');
    const { sandbox } = loadConfig({ env: {}, config: file('annotated.yaml', data['sandterm.yaml']) });
    expect(podManifest({ name: 'a' }, sandbox).metadata.annotations).toMatchObject({
      'karpenter.sh/do-not-disrupt': 'true',
    });
  });

  test('lets nothing into a sandbox, and out only to public addresses and DNS', () => {
    const [deny, internet, ...others] = render()
      .filter(({ kind }) => kind === 'NetworkPolicy')
      .map(({ spec }) => spec);
    expect(others).toEqual([]);
    expect(deny).toEqual({ podSelector: expect.anything(), policyTypes: ['Ingress', 'Egress'] });
    const [outside, dns, ...more] = internet.egress;
    expect(outside.to[0].ipBlock.except).toEqual(
      expect.arrayContaining(['10.0.0.0/8', '172.16.0.0/12', '192.168.0.0/16', '169.254.0.0/16']),
    );
    expect([dns.ports.map(({ port }) => port), more]).toEqual([[53, 53], []]);
    expect(dns.to).toContainEqual({ ipBlock: { cidr: '169.254.0.0/16' } });
  });

  test("has the package's version", () => {
    const { version } = JSON.parse(readFileSync('package.json', 'utf8'));
    expect(parse(readFileSync('docker/helm/Chart.yaml', 'utf8'))).toMatchObject({ version, appVersion: version });
  });
});
