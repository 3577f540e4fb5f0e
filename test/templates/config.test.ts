// What a template may say, the settings that follow from it, and who is offered it.

import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { admit } from '../../server/auth/admission.ts';
import { MAX_GROUPS, Users } from '../../server/auth/users.ts';
import { loadConfig } from '../../server/config/load.ts';
import { MAX_TEMPLATES, settingsWith } from '../../server/config/templates.ts';
import { openStore } from '../../server/data-folder.ts';
import { readApiKey } from '../../server/gateway/key.ts';
import { checkTemplates } from '../../server/templates/check.ts';
import { Choices } from '../../server/templates/choices.ts';
import { Templates } from '../../server/templates/templates.ts';

const root = mkdtempSync(join(tmpdir(), 'sandterm-'));
const [dataDir, file] = [join(root, 'data'), join(root, 'sandterm.yaml')];
const store = openStore(dataDir);
afterAll(async () => {
  await store.close();
  rmSync(root, { recursive: true });
});

function load(content: string) {
  writeFileSync(file, content);
  return loadConfig({ dataDir, config: file, env: {} });
}
const many = (count: number) => `templates: { ${Array.from({ length: count }, (_, n) => `t${n}: {}`)} }`;

test('a template overrides what it names, adds to env and to the closed hosts, and inherits the rest', () => {
  const { sandbox, templates } = load(`
sandbox:
  cpus: 3
  sudo: true
  env: { A: a, B: b }
  egress: { allow: [a.example], deny: [closed.example] }
  mounts: [{ source: /srv/a, target: /a }]
  kubernetes: { requests: { cpus: 1 } }
templates:
  bare: {}
  large:
    memory: 16G
    sudo: False
    env: { B: own }
    egress: { allow: [b.example], deny: [] }
    mounts: []
    kubernetes: { requests: { memory: 8g } }
`);
  expect(settingsWith(sandbox, templates.bare)).toEqual(sandbox);
  expect(settingsWith(sandbox, templates.large)).toEqual({
    ...sandbox,
    memory: 2 ** 34,
    sudo: false,
    env: { A: 'a', B: 'own' },
    egress: { allow: [{ host: 'b.example' }], deny: [{ host: 'closed.example' }] },
    mounts: [],
    kubernetes: { ...sandbox.kubernetes, requests: { cpus: 1, memory: 2 ** 33 } },
  });
  expect(load('templates:\n  # large: {}\n').templates).toEqual({});
  expect(Object.keys(load(many(MAX_TEMPLATES)).templates)).toHaveLength(MAX_TEMPLATES);
});

test.each([
  ['{ a: { memroy: 1g } }', /templates.a.memroy: unknown key. Did you mean "memory"/],
  ['{ a: { memory: 1 } }', /templates.a.memory: write a number and a unit/],
  ['{ a: { driver: local } }', /templates.a.driver: a template cannot set this key/],
  ['{ a: { user: "1:1" } }', /templates.a.user: a template cannot set.*users/],
  ['{ a: { workspaceRoot: /srv } }', /templates.a.workspaceRoot: a template cannot set/],
  ['{ a: { kubernetes: { storageSize: 1g } } }', /templates.a.kubernetes.storageSize: a template cannot set/],
  ['{ a: { profiles: { top: { command: top } } } }', /templates.a.profiles.top.command: write a list/],
  ['{ a: { egress: { allow: [10.0.0.0/8] } } }', /templates.a.egress.allow.0: ranges/],
  ['{ Default: {} }', /Give the template another name/],
  ['{ "a/b": {} }', /templates.a\/b: .*A name is a letter/],
  ['[a, b]', /templates: write NAME/],
  [many(MAX_TEMPLATES + 1).slice('templates: '.length), /at most 100 templates/],
])('a mistake is named: %#', (templates, problem) => {
  expect(() => load(`templates: ${templates}`)).toThrow(problem);
});

test.each([
  ['local', 'memory: 1g', /local driver cannot enforce memory/],
  ['local', 'network: allowlist', /local driver cannot enforce network/],
  ['docker', 'kubernetes: { runtimeClass: gvisor }', /docker driver cannot enforce kubernetes/],
  ['kubernetes', 'pids: 100', /kubernetes driver cannot enforce pids/],
  ['kubernetes', 'disk: 20g', /kubernetes driver cannot enforce disk/],
  ['docker', 'egress: { allow: [a.example] }', /egress has no effect with network: internet/],
  ['kubernetes', 'sudo: true', /sudo/],
  ['docker', `mounts: [{ source: ${dataDir}, target: /data }]`, /data folder/],
])('%s refuses a template that it cannot enforce: %#', (driver, keys, problem) => {
  const check = () => checkTemplates(load(`templates: { a: { ${keys} } }`), driver);
  expect(check).toThrow(/^templates\.a: /);
  expect(check).toThrow(problem);
});

test.each([
  ['', 'network: gateway', /^templates.a: .*no key is set/],
  ['apiKey: made-up', 'env: { KEY: made-up }', /^templates.a: The variable KEY/],
  ['apiKey: made-up', 'profiles: { p: { command: [sh], env: { KEY: made-up } } }', /^templates.a: The variable KEY/],
  ['apiKey: made-up', `mounts: [{ source: ${root}, target: /m }]`, /^templates.a: .*lies in the mount/],
  ['apiKey: made-up, url: "http://gateway.test"', 'network: allowlist', /^templates.a: .*no route to gateway.url/],
])("the gateway's checks cover templates: %#", (gateway, keys, problem) => {
  expect(() => readApiKey(load(`gateway: { ${gateway} }\ntemplates: { a: { ${keys} } }`))).toThrow(problem);
});

test('a template is offered by id, proven name or group, and never by a display name', async () => {
  const users = await Users.load(store);
  const byProvider = async (sub: string, claims: object) =>
    (
      await users.vouchedFor(
        admit({ domains: [], groups: [], groupsClaim: 'groups' }, { iss: 'id', sub, ...claims }, {}),
      )
    ).id;
  const byProxy = async (name: string) =>
    (
      await users.vouchedFor({
        issuer: 'proxy',
        subject: name,
        name,
        admin: false,
        email: null,
        fullName: null,
        groups: [],
      })
    ).id;
  const nameless = await byProvider('nameless', {});
  const config = load(`templates:
    all: {}
    nobody: { users: [] }
    blank:
      groups:
    named: { users: [Kim@Example.com, bob, owner, ${nameless}] }
    team: { groups: [research] }`);
  const templates = new Templates({ config, users }, await Choices.load(store));
  const offers = (id: string) => [...templates.offeredTo(id).keys()].join(' ');

  const [email, verified] = ['kim@example.COM', { email_verified: true }];
  const named = [
    await byProvider('1', { email, ...verified }),
    await byProxy(email),
    (await users.add('bob')).id,
    'owner',
    nameless,
  ];
  expect(named.map(offers)).toEqual(named.map(() => 'all named'));
  const others = [
    await byProvider('2', { email }),
    await byProvider('3', { preferred_username: email, name: 'bob' }),
    await byProvider('bob', {}),
    await byProvider('4', { email: '\u212aim@example.com', ...verified }),
    await byProvider('5', { groups: ['Research', { name: 'research' }] }),
    await byProxy('owner'),
    (await users.add('Bob')).id,
  ];
  expect(others.map(offers)).toEqual(others.map(() => 'all'));

  const after = (count: number) => ({ groups: [...Array.from({ length: count }, (_, n) => `g${n}`), 'research'] });
  expect(offers(await byProvider('6', { groups: 'research' }))).toBe('all team');
  expect(offers(await byProvider('6', after(MAX_GROUPS - 1)))).toBe('all team');
  expect(offers(await byProvider('6', after(MAX_GROUPS)))).toBe('all');
});
