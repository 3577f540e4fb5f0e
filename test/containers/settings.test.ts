// The settings that are refused, the changes that cannot wait, and what is said of a linked worktree.
import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { parse } from 'yaml';
import { loadConfig } from '../../server/config/load.ts';
import { checkSandboxSettings } from '../../server/sandbox/check-settings.ts';
import { hasTooMuch, podManifest } from '../../server/sandbox/drivers/kubernetes/manifests.ts';
import { hasNarrowed, recordRights } from '../../server/sandbox/rights.ts';
import { worktreeNotice } from '../../server/sandbox/worktree.ts';
import { checkTemplates } from '../../server/templates/check.ts';

const root = realpathSync(mkdtempSync(join(tmpdir(), 'sandterm-')));
const [dataDir, file] = [join(root, 'state/data'), join(root, 'sandterm.yaml')];
for (const folder of ['state/data', 'state/database', 'engine', 'sets'])
  mkdirSync(join(root, folder), { recursive: true });
symlinkSync(join(root, 'state'), join(root, 'link'));
afterAll(() => rmSync(root, { recursive: true }));

function load(yaml: string, driver = 'docker') {
  writeFileSync(file, yaml);
  const config = loadConfig({
    dataDir,
    config: file,
    env: { HOME: root, DOCKER_HOST: `unix://${root}/engine/api.sock` },
  });
  checkSandboxSettings(config, driver);
  checkTemplates(config, driver);
  return config;
}
const mounting = (source, target = '/data', more = '') => `mounts: [{ source: ${source}, target: ${target}${more} }]`;
const settingsOf = (keys: string, driver?) => load(`sandbox: { ${keys} }`, driver).sandbox;

test('a source is a path from the config file, or a volume, and a neighbour of the data folder is fine', () => {
  const { sandbox, templates } = load(
    `sandbox: { sudo: True, ${mounting('./state/database/', '/workspace//db/', ', readOnly: Yes')} }
templates: { ml: { sudo: false, mounts: [{ source: models, target: /models }, { source: ./sets, target: /sets }] } }`,
  );
  expect(sandbox.mounts).toEqual([{ source: join(root, 'state/database'), target: '/workspace/db', readOnly: true }]);
  expect(templates.ml.mounts.map(({ source }) => source)).toEqual(['models', join(root, 'sets')]);
});

test.each([
  [mounting('./state/data'), /would expose the data folder/],
  [mounting('./state/data/links'), /would expose the data folder/],
  [mounting('./sets/../state', '/data', ', readOnly: true'), /would expose the data folder/],
  [mounting('./link'), /would expose the data folder/],
  [mounting('./link/data/not-yet'), /would expose the data folder/],
  [mounting('./engine'), /would expose the Docker engine's socket/],
  [`workspaceRoot: ./sets/boxes, ${mounting('./sets')}`, /would expose every user's files/],
  [mounting('sandterm_data'), /named like Sandterm's own/],
  [`workspace: ./sets, ${mounting('./sets/a', '/a', ', readOnly: true')}`, /could replace it with a link/],
  ...['/', '/home', '/workspace/', '/data/../home/sandbox', '/.sandterm/runtime', '/dev/shm', '/etc/profile.d'].map(
    (target) => [mounting('./sets', target), /sandbox.mounts: the target .* would cover/],
  ),
  [mounting('./sets', 'data'), /mounts.0.target: write a full path/],
  ['mounts: ["./sets:/data"]', /mounts.0: write a/],
  ['mounts: [{ source: a1, target: /a }, { source: b1, target: /a/ }]', /each its own target/],
  ['sudo: true, workspace: ./sets', /sandbox.sudo: .* with sandbox.workspace:/],
  ['sudo: true, workspaceRoot: ./sets', /sandbox.sudo: .* with sandbox.workspaceRoot/],
  [`sudo: true, ${mounting('./sets')}`, /sandbox.sudo: .* without readOnly/],
])('%s is refused', (keys, problem) => expect(() => settingsOf(keys)).toThrow(problem));

test.each([
  ['local', 'sudo: true'],
  ['local', 'entrypoint: true'],
  ['local', mounting('./sets')],
  ['kubernetes', 'sudo: true'],
  ['kubernetes', mounting('./sets')],
])('%s refuses %s, by name', (driver, keys) => {
  expect(() => settingsOf(keys, driver)).toThrow(`sandbox.${keys.split(':')[0]}: `);
});

test('a template is checked with what it inherits, and against the others', () => {
  expect(() => load(`sandbox: { sudo: true }\ntemplates: { a: { ${mounting('./sets')} } }`)).toThrow(
    /^templates.a: .*sudo/,
  );
  expect(() => load(`templates: { a: { ${mounting('./sets')} }, b: { ${mounting('./sets/b')} } }`)).toThrow(
    /is inside/,
  );
});

test.each([
  ['', 'network: allowlist'],
  ['network: allowlist', 'network: gateway'],
  ['network: gateway', 'network: none'],
  ['sudo: true', ''],
  [mounting('shared'), ''],
  [mounting('shared'), mounting('shared', '/data', ', readOnly: true')],
])('from {%s} to {%s} takes a right away, and the way back does not', (...keys) => {
  const [wide, narrow] = keys.map((each) => settingsOf(each));
  expect(hasNarrowed(recordRights(wide), 'none', narrow)).toBe(true);
  expect(hasNarrowed(recordRights(narrow), 'none', wide)).toBe(false);
  expect(hasTooMuch(podManifest({ name: 'a' }, wide), narrow)).toBe(true);
  expect(hasTooMuch(podManifest({ name: 'a' }, wide), wide)).toBe(false);
});

test('a linked worktree is told what to mount, and a path that only the workspace names is not suggested', () => {
  const [main, workspace] = [join(root, 'my "main"'), join(root, 'feature')];
  const git = (...args) =>
    execFileSync('git', ['-c', 'user.name=a', '-c', 'user.email=a@b', ...args], { stdio: 'pipe' });
  git('init', main);
  git('-C', main, 'commit', '--allow-empty', '-m', 'first');
  git('-C', main, 'worktree', 'add', workspace);
  expect(worktreeNotice({ workspace: main, mounts: [] })).toBeUndefined();
  const { mounts } = parse(worktreeNotice({ workspace, mounts: [] }).split('\n').slice(1, 3).join('\n')).sandbox;
  expect(mounts).toEqual([{ source: join(main, '.git'), target: join(main, '.git') }]);
  expect(worktreeNotice({ workspace, mounts })).toBeUndefined();

  writeFileSync(join(workspace, '.git'), `gitdir: ${root}/sets/worktrees/a\n`);
  expect(worktreeNotice({ workspace, mounts: [] })).toMatch(/git will not work.*Use the main checkout/);
  expect(worktreeNotice({ workspace, mounts: [] })).not.toContain('sets');
});
