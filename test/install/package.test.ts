// The tarball, unpacked in an empty folder outside the checkout, beside only the dependencies that it declares.
import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { parse } from 'yaml';
import { z } from 'zod';
import { TestServer } from '../support/server.ts';
import { V1Client } from '../support/terminal-clients.ts';

const server = new TestServer({ profiles: { shell: { command: ['sh'] } } });
const installed = join(server.root, 'node_modules/sandterm');
const node = (...args) => spawnSync(process.execPath, args, { cwd: server.root, encoding: 'utf8' });
let files: string[];

beforeAll(() => {
  const packed = execFileSync('npm', ['pack', '--json', '--ignore-scripts', '--pack-destination', server.root]);
  const [{ filename, files: listed }] = JSON.parse(`${packed}`);
  files = listed.map(({ path }) => path);
  mkdirSync(installed, { recursive: true });
  execFileSync('tar', ['-xzf', join(server.root, filename), '-C', installed, '--strip-components=1']);
  const { dependencies, bin } = JSON.parse(readFileSync(join(installed, 'package.json'), 'utf8'));
  // Linked, since installing them would need a network and a compiler.
  for (const name of [...Object.keys(dependencies), '@types/node']) {
    const link = join(server.root, 'node_modules', name);
    mkdirSync(dirname(link), { recursive: true });
    symlinkSync(resolve('node_modules', name), link);
  }
  server.program = join(installed, bin.sandterm);
});
afterAll(() => server.dispose());

test('it holds what is built and no source, and finds its Dockerfile.sandbox', () => {
  expect(files.filter((path) => /^(server|web|test|scripts)\//.test(path))).toEqual([]);
  const script = `import('${installed}/dist/server/package.js').then((it) => console.log(it.packagePath('Dockerfile.sandbox')))`;
  const found = node('-e', script).stdout.trim();
  expect([found, existsSync(found)]).toEqual([join(installed, 'Dockerfile.sandbox'), true]);
});

test('its command serves the page and opens a terminal', async () => {
  await server.start();
  const [, script] = /src="\.?(\/assets\/[^"]+)"/.exec((await server.api('GET /')).body);
  expect((await server.api(`GET ${script}`)).status).toBe(200);
  expect(await new V1Client(server).run('echo installed')).toBe('installed');
});

test('its three entries import, with types', () => {
  writeFileSync(
    join(server.root, 'use.mts'),
    `import { HelperServer, runChat } from 'sandterm';
    import { mountTerminal } from 'sandterm/client';
    import { ClientMessageSchema, DEFAULT_PORT, type ServerMessage } from 'sandterm/protocol';
    // @ts-expect-error
    const wrong: ServerMessage = { type: 'no such frame' };
    const server = new HelperServer({ port: 0, sandbox: { idleTimeout: '5m' } });
    const ping = ClientMessageSchema.parse({ type: 'ping' });
    console.log(typeof server.start, typeof runChat, typeof mountTerminal, ping.type, DEFAULT_PORT);`,
  );
  const flags = ['--strict', '--module', 'nodenext', '--types', 'node', 'use.mts'];
  expect(spawnSync(resolve('node_modules/.bin/tsc'), flags, { cwd: server.root, encoding: 'utf8' }).stdout).toBe('');
  expect(node('use.mjs')).toMatchObject({ stderr: '', stdout: 'function function function ping 7777\n' });
});

test("its JSON Schema takes the manual's examples, and refuses a misspelled key", () => {
  const schema = z.fromJSONSchema(JSON.parse(readFileSync(join(installed, 'dist/sandterm.schema.json'), 'utf8')));
  const manual = ['README.md', 'docs/configuration.md', 'docs/deploy.md'].map((file) => readFileSync(file, 'utf8'));
  const examples = [...manual.join().matchAll(/```yaml\n(.*?)```/gs)].map(([, text]) => parse(text));
  expect(examples.length).toBeGreaterThan(3);
  for (const example of examples) schema.parse(example);
  expect(schema.safeParse({ sandbox: { idleTimout: '5m' } }).success).toBe(false);
});
