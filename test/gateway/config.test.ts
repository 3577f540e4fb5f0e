import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadConfig } from '../../server/config/load.ts';
import { readApiKey } from '../../server/gateway/key.ts';
import { newServer, startServer } from '../support/server.ts';
import { API_KEY } from './support.ts';

const apiKey = API_KEY;

test.each([
  [{ sandbox: { network: 'gateway' } }, /no key is set/],
  [{ sandbox: { network: 'none' }, gateway: { apiKey } }, /rules out the gateway/],
  [{ gateway: { apiKeyFile: 'absent' } }, /gateway.apiKeyFile: ENOENT/],
  [{ gateway: { apiKeyFile: 'empty' } }, /one word/],
  [{ gateway: { apiKey, apiKeyFile: 'work/key' } }, /not both/],
  [{ gateway: { apiKey: `${apiKey}\nx` } }, /one word/],
  [{ gateway: { apiKey: `sk-ant-oat01-${apiKey}` } }, /Claude.ai login/],
  [{ gateway: { apiKey }, sandbox: { env: { ANTHROPIC_API_KEY: apiKey } } }, /ANTHROPIC_API_KEY would give/],
  [{ gateway: { apiKey }, profiles: { a: { command: ['sh'], env: { KEY: apiKey } } } }, /KEY would give/],
  [{ gateway: { apiKey }, sandbox: { workspace: '.' } }, /sandterm.yaml holds the gateway's key/],
  [{ gateway: { apiKeyFile: 'work/key' }, sandbox: { workspace: 'work' } }, /key holds the gateway's key/],
  [{ gateway: { apiKey, url: 'http://gateway' }, sandbox: { driver: 'docker', network: 'gateway' } }, /gateway.url/],
])('refuses setup %#, without quoting the key', (config, problem) => {
  const { root, dataDir } = newServer(config);
  mkdirSync(join(root, 'work'));
  writeFileSync(join(root, 'work/key'), apiKey);
  writeFileSync(join(root, 'empty'), '');
  const read = () => readApiKey(loadConfig({ config: join(root, 'sandterm.yaml'), dataDir, env: {} }));
  expect(read).toThrow(problem);
  expect(read).not.toThrow(apiKey);
});

test('without a key there is no gateway, and a port that is taken is named', async () => {
  const plain = await startServer();
  expect((await plain.api('GET /api/admin/usage')).body).toMatchObject({ enabled: false, usage: [] });
  expect((await plain.api('DELETE /api/gateway-token')).status).toBe(404);
  await expect(startServer({ gateway: { apiKey, port: plain.port } })).rejects.toThrow(/in use.*gateway.port/);
});
