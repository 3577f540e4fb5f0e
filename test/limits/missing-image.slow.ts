// A missing image, as the person who is waiting for a terminal sees it.
import { execFile, execFileSync, spawn, spawnSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { stringify } from 'yaml';
import { docker, missingEngine, missingProgram, needing, SANDBOX_IMAGE } from '../support/needs.ts';
import { freePort, newServer, startServer } from '../support/server.ts';
import { V1Client } from '../support/terminal-clients.ts';

/** Longer than the pause between two reports of progress, so that the download is sure to get one. */
const BLOB_DELAY_MS = 400;
/** A build takes seconds from the engine's cache, and minutes where the cache is another builder's. */
const BUILD_TIMEOUT_MS = 900_000;

const serverWith = (image: string, baseImage?: string) =>
  startServer({ sandbox: { driver: 'docker', image, docker: { baseImage } }, profiles: { sh: { command: ['sh'] } } });
const progressOf = ({ frames }: V1Client) => frames.flatMap(({ type, message }) => (type === 'status' ? message : []));
const failureOf = async (server) => (await new V1Client(server).frame('error')).message;
const removeAfterTest = (image: string) => onTestFinished(() => void spawnSync('docker', ['rmi', '-f', image]));

needing(missingEngine || missingProgram('docker-registry') || missingProgram('busybox'))('a missing image', () => {
  const folder = mkdtempSync(join(tmpdir(), 'sandterm-registry-'));
  const built = `${SANDBOX_IMAGE}:test-${process.pid}`;
  const downloads: string[] = [];
  let registry;
  let slowLink;
  let everyoneWaits;
  let host: string;

  /** Its layer is new each time, so the engine has to download it. `aptGet` is a script to install under that name. */
  async function publishBusybox(image: string, aptGet = '') {
    const script = `root=$(mktemp -d -p "$1"); chmod 755 $root; mkdir $root/bin; cp $(command -v busybox) $root/bin
      for name in $(busybox --list | grep -vx busybox); do ln -s busybox $root/bin/$name; done
      [ -z "$4" ] || { printf '#!/bin/sh\\n%s' "$4" > $root/bin/apt-get; chmod +x $root/bin/apt-get; }
      echo "$3" > $root/id; tar -C $root -c . | docker import - "$2"`;
    execFileSync('sh', ['-c', script, 'sh', folder, image, randomBytes(8).toString('hex'), aptGet]);
    await promisify(execFile)('docker', ['push', image]);
    docker('rmi', image);
  }

  beforeAll(async () => {
    const port = await freePort();
    const storage = { filesystem: { rootdirectory: folder } };
    writeFileSync(
      join(folder, 'config.yml'),
      stringify({ version: 0.1, storage, http: { addr: `127.0.0.1:${port}` } }),
    );
    registry = spawn('docker-registry', ['serve', join(folder, 'config.yml')], { stdio: 'ignore' });
    await vi.waitFor(() => fetch(`http://127.0.0.1:${port}/v2/`), 30_000);

    slowLink = createServer((incoming, response) => {
      const { method, url: path, headers } = incoming;
      const isDownload = method === 'GET' && path.includes('/blobs/');
      if (isDownload) downloads.push(path);
      const forwarded = request({ host: '127.0.0.1', port, method, path, headers }, async (reply) => {
        if (isDownload) await Promise.all([sleep(BLOB_DELAY_MS), everyoneWaits]);
        reply.pipe(response.writeHead(reply.statusCode, reply.headers));
      });
      incoming.pipe(forwarded);
    });
    await once(slowLink.listen(0, '127.0.0.1'), 'listening');
    host = `127.0.0.1:${slowLink.address().port}`;
  });

  afterAll(async () => {
    slowLink.close().closeAllConnections();
    registry.kill();
    await once(registry, 'close');
    rmSync(folder, { recursive: true });
  });

  test("fails with the registry's reason; once it is there, it is pulled once for all who wait, with progress", async () => {
    const image = `${host}/tools`;
    removeAfterTest(image);
    const server = await serverWith(image);
    expect(await failureOf(server)).toMatch(/^Pulling the image \S+ failed\..*manifest unknown.*docker pull/s);

    await publishBusybox(image);
    const clients = [new V1Client({ port: server.port, key: await server.addUser('ada') }), new V1Client(server)];
    everyoneWaits = Promise.all(clients.map((client) => client.frame('status')));
    for (const client of clients) {
      await client.sees('$');
      expect(progressOf(client)).toContainEqual(expect.stringMatching(/^Pulling the image \S+: Downloading \d+%$/));
    }
    // The image's description, and its one layer.
    expect(downloads).toHaveLength(2);
  });

  test('a registry that is down is named', async () => {
    const down = `127.0.0.1:${await freePort()}`;
    expect(await failureOf(await serverWith(`${down}/tools`))).toMatch(new RegExp(`${down}.*connection refused`));
  });

  test('the default one is built from Dockerfile.sandbox, with progress', { timeout: BUILD_TIMEOUT_MS }, async () => {
    removeAfterTest(built);
    const client = new V1Client(
      await serverWith(built, docker('images', '-q', 'offline-node') ? 'offline-node' : undefined),
    );
    await expect
      .poll(() => client.frames.some(({ type }) => type === 'error') || client.text, { timeout: BUILD_TIMEOUT_MS })
      .toBeTruthy();
    expect(progressOf(client)).toContainEqual(expect.stringMatching(/^Building the image \S+: Step 1\//));
    client.type('claude --version\r');
    await client.sees('(Claude Code)');
  });

  test('a build that fails shows the step and what it said', async () => {
    const base = `${host}/no-apt`;
    removeAfterTest(base);
    const server = await serverWith(built, base);
    expect(await failureOf(server)).toMatch(/^Building the image \S+ failed\..*no-apt.*manifest unknown/s);
    await publishBusybox(base);
    expect(await failureOf(server)).toMatch(/apt-get update.*code: 127\n.*apt-get: not found$/);
  });

  test("a build goes through the server's proxy, even one on loopback", async () => {
    const proxy = createServer(({ url }, response) => response.end(`the proxy was asked for ${url}\n`));
    await once(proxy.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void proxy.close());
    const base = `${host}/fetching`;
    removeAfterTest(base);
    await publishBusybox(base, `wget -qO- http://${host}/packages; exit 1`);
    const server = newServer({ sandbox: { driver: 'docker', image: built, docker: { baseImage: base } } });
    server.env.HTTP_PROXY = `http://127.0.0.1:${proxy.address().port}`;
    expect(await failureOf(await server.start())).toContain(`the proxy was asked for http://${host}/packages`);
  });
});
