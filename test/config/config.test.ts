// sandterm.yaml as people write it, and what they are told when it is wrong.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { KEYS_BY_EFFECT } from '../../server/config/effects.ts';
import { allKeyPaths } from '../../server/config/layers.ts';
import { loadConfig } from '../../server/config/load.ts';

const dataDir = mkdtempSync(join(tmpdir(), 'sandterm-'));
const file = join(dataDir, 'sandterm.yaml');
afterAll(() => rmSync(dataDir, { recursive: true }));

function load(content, sources = {}) {
  writeFileSync(file, content);
  return loadConfig({ dataDir, config: file, env: {}, ...sources });
}

const CLEAN = `sandbox:
  driver: docker
  idleTimeout: 90s
  memory: 512m
  env: { VERSION: 1.10, MODE: 0755, ANSWER: no }
profiles:
  top: { command: [htop, -d, 5], persist: true }
`;

test('values are read as typed', () => {
  expect(load(CLEAN)).toMatchObject({
    sandbox: { idleTimeout: 90_000, memory: 2 ** 29, env: { VERSION: '1.10', MODE: '0755', ANSWER: 'no' } },
    profiles: { top: { command: ['htop', '-d', '5'], persist: true } },
  });
});

test.each([
  ['a byte order mark', `\ufeff${CLEAN}`],
  ['CRLF', CLEAN.replaceAll('\n', '\r\n')],
  ['CR alone', CLEAN.replaceAll('\n', '\r')],
  ['capitals', CLEAN.replace('512m', '512M').replace('docker', 'Docker').replace('true', 'True')],
  ['units spelled out', CLEAN.replace('512m', '512 MiB').replace('90s', '1.5 minutes')],
  ['a document marker and an empty section', `---\n${CLEAN}limits:\n  # sandboxes: 5\n`],
])('a file with %s reads the same', (_, content) => {
  expect(load(content)).toEqual(load(CLEAN));
});

test.each(
  [
    ['sandbox: { idleTimout: 5m }', /sandbox.idleTimout: unknown key. Did you mean "idleTimeout"/],
    ['memory: 2g', /memory: unknown key. Did you mean "sandbox.memory"/],
    ['sandbox: { idleTimeout: 30 }', /sandbox.idleTimeout: write a number and a unit/],
    ['sandbox: { driver: podman }', /sandbox.driver: write one of: docker, local, kubernetes/],
    ['sandbox: { user: "0:0" }', /root is not allowed/],
    ['profiles: { top: { command: htop -d 5 } }', /profiles.top.command: write a list/],
    ['host: a\nport:\u00a01', /line 2 has a no-break space/],
    ['host: a\rport:\u00a01', /line 2 has a no-break space/],
    ['port: 1\nport: 2', /unique at line 2/],
    ['sandbox:\n\tcpus: 2', /[Tt]abs.*line 2/],
    [Buffer.from('\ufeffport: 1', 'utf16le'), /utf-8/i],
    ['#'.repeat(2 ** 20 + 1), /larger than 1 MiB/],
    ['auth: { header: { name: X-User } }', /auth.header: add the proxy's address to trustedProxies/],
    ['auth: { oidc: { issuer: "https://id.example.com", clientId: a } }', /auth.oidc: say who may enter/],
    ['auth: { oidc: { issuer: "http://id.example.com", clientId: a, groups: [b] } }', /issuer: use https/],
  ].map(([content, problem]) => ({ content, problem })),
)('a mistake names the file, the key and the fix: $problem', ({ content, problem }) => {
  expect(() => load(content)).toThrow(problem);
  expect(() => load(content)).toThrow(file);
});

test('flags beat variables, which beat the file, and a bad variable is named', () => {
  const env = { SANDTERM_PORT: '2', SANDTERM_SANDBOX_IDLE_TIMEOUT: '2h' };
  const config = load('port: 1\nhost: ::1\nsandbox: { idleTimeout: 1h }', { env, settings: { port: 3 } });
  expect(config).toMatchObject({ port: 3, host: '::1', sandbox: { idleTimeout: 7_200_000 } });
  expect(() => load('', { env: { SANDTERM_SANDBOX_CPUS: 'many' } })).toThrow(/^SANDTERM_SANDBOX_CPUS: sandbox.cpus/);
});

test('each key says, in server/config/effects.ts, when a reload applies it', () => {
  const { now, sandbox, restart } = KEYS_BY_EFFECT;
  const keys = allKeyPaths().map((path) => path.join('.'));
  const needRestart = restart.map((name) => keys.filter((key) => `${key}.`.startsWith(`${name}.`)));
  expect(needRestart).not.toContainEqual([]);
  expect([...now, ...sandbox, ...needRestart.flat()].sort()).toEqual(keys.sort());
});
