// Starting, pairing and managing users from the command line.
import { expect, test } from 'vitest';
import { withDocker } from '../support/needs.ts';
import { freePort, newServer, startServer } from '../support/server.ts';
import { PlainClient } from '../support/terminal-clients.ts';

const NO_DRIVER = { sandbox: { driver: undefined } };

test('start and pair print one link, and the port and the origin are saved', async () => {
  const [server, port] = [newServer(), await freePort()];
  await server.start(['-p', `${port}`, '-o', 'https://app.example.com/']);
  const link = `https://app.example.com/#key=${server.key}&port=${port}`;
  expect([server.link, (await server.cli('pair')).stdout]).toEqual([link, `${link}\n`]);
  expect((await server.cli('--port', '0')).stderr).toMatch(/already running/);
  expect((await newServer().cli('--port', `${port}`)).stderr).toMatch(new RegExp(`${port}.*in use`));

  await server.stop();
  expect((await server.start([])).link).toBe(link);
  await server.stop();
  expect((await server.start(['--dev'])).link).toBe(link.replace('https://app.example.com', 'http://localhost:5173'));
});

test('pair shows a QR code when there is a public URL, beside the link', async () => {
  const { stdout, stderr } = await newServer({ publicUrl: 'https://example.com/tools/term/' }).cli('pair');
  expect(stdout).toMatch(/^https:\/\/example.com\/tools\/term\/#key=[0-9a-f]{64}&port=7777\n$/);
  expect(stderr).toMatch(/([█▀▄ ]{30,}\n){15}/);
});

test('what follows -- is the program, with its arguments as given', async () => {
  const server = await newServer().start(['--port', '0', '--', 'echo', 'user', '--port', '$HOME']);
  const client = new PlainClient(server);
  await client.closed;
  expect(client.output).toBe('user --port $HOME\r\n');
  expect((await server.cli('htop')).stderr).toContain('sandterm -- htop');
});

test('with no engine, the first start picks local and says so, and keeps off the network unless told', async () => {
  const server = newServer(NO_DRIVER);
  server.env.DOCKER_HOST = `unix://${server.root}/absent.sock`;
  expect((await server.cli('--host', '0.0.0.0')).stderr).toMatch(/confirm with --sandbox local/);
  await server.start();
  await expect.poll(() => server.log).toMatch(/No Docker engine answered.*isolates nothing/s);
  expect((await server.api('GET /api/me')).body.sandbox).toMatchObject({ driver: 'local', isolated: false });
});

withDocker('with an engine', () => {
  test('the first start picks docker, and a later one stays with it though the engine is gone', async () => {
    const server = await startServer(NO_DRIVER);
    await server.stop();
    expect(server.log).toContain('A Docker engine answered');
    server.env.DOCKER_HOST = `unix://${server.root}/absent.sock`;
    await server.start();
    expect((await server.api('GET /api/me')).body.sandbox.driver).toBe('docker');
  });
});

test('users are added, listed, given a new token, removed and restored while the server runs', async () => {
  const server = await startServer();
  const name = "Zoë O'Neil <zoe@example.com>";
  const whoIs = async (token) => (await server.api('GET /api/me', { token: token.trim() })).body.name;
  const first = (await server.cli('user', 'add', name)).stdout;
  expect(first).toMatch(/^[0-9a-f]{64}\n$/);
  expect(await whoIs(first)).toBe(name);
  expect(await server.cli('user', 'add', name)).toMatchObject({ code: 1, stdout: '', stderr: /already a user/ });
  expect((await server.cli('user', 'list')).stdout).toMatch(`${name}\tuser\t`);

  const second = (await server.cli('user', 'token', name)).stdout;
  expect([await whoIs(first), await whoIs(second)]).toEqual([undefined, name]);
  await server.cli('user', 'remove', name);
  expect([await whoIs(second), (await server.cli('user', 'list')).stdout]).toEqual([undefined, '']);
  const third = (await server.cli('user', 'restore', name)).stdout;
  expect([await whoIs(second), await whoIs(third)]).toEqual([undefined, name]);
});
