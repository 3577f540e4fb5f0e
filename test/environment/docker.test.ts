// One environment, in an image with a user of its own. test/limits/environment.slow.ts has the other images and drivers.
import { afterAll, beforeAll, expect, test } from 'vitest';
import { ClaudeServer } from '../support/claude.ts';
import { docker, missingEngine, missingProgram, needing, SANDBOX_IMAGE } from '../support/needs.ts';
import {
  addUser,
  deriveImage,
  EVERY_WAY,
  INSTALL_TOOL,
  OWN_USER,
  PROFILES,
  REPORT,
  sameFor,
  UNDO,
  Ways,
} from './support.ts';

const KEY = `-----BEGIN KEY-----\nit's "two" \\ $lines\n-----END KEY-----`;

needing(missingEngine || missingProgram('ssh'))('an image with its own user and tools', () => {
  const image = `sandterm-test-own-user-${process.pid}`;
  const server = new ClaudeServer({ sandbox: { image }, profiles: PROFILES });
  const ways = new Ways(server);
  let removeImage: () => void;

  beforeAll(async () => {
    removeImage = deriveImage(image, SANDBOX_IMAGE, `${UNDO}\n${addUser(1234)}`, OWN_USER);
    await server.start();
  });
  afterAll(() => server.dispose().then(removeImage));

  test('every way to start a program gives it the same user, home, PATH, locale, zone and secrets', async () => {
    await server.api('PATCH /api/settings', { body: { timeZone: 'Asia/Tokyo' } });
    await server.api('PUT /api/secrets/SSH_PRIVATE_KEY', { body: { value: KEY } });
    await ways.sh(INSTALL_TOOL);
    const script = `${REPORT}; getent passwd $(id -u) | cut -d: -f6; printf '\\303\\251' | wc -m; date +%Z; image-tool
printenv SSH_PRIVATE_KEY`;
    const path = '/home/sandbox/mine:/home/dev/tools:/usr/local/bin:/usr/bin:/bin';
    const expected = `dev|dev|dev|/usr/bin/bash|/home/sandbox|${path}|C.UTF-8|Asia/Tokyo|from the user|/home/sandbox
1\nJST\nfrom the image\n${KEY}`;
    expect(await ways.all(script, EVERY_WAY)).toEqual(sameFor(EVERY_WAY, expected));
    expect(docker('inspect', server.containerOf())).not.toContain('BEGIN KEY');
  });

  test("the home has the image's dotfiles, and keeps what is saved by either path when the container is made anew", async () => {
    expect(await ways.sh('cat ~/.toolrc; rm ~/.toolrc; echo one >~/one; echo two >/home/dev/two')).toBe('dotfile');
    const before = docker('inspect', '-f', '{{.Id}}', server.containerOf());
    expect((await server.api('POST /api/sandbox/rebuild')).status).toBeLessThan(300);
    expect(await ways.sh('cat /home/dev/one ~/two; test -e ~/.toolrc || echo deleted')).toBe('one\ntwo\ndeleted');
    expect(docker('inspect', '-f', '{{.Id}}', server.containerOf())).not.toBe(before);
  });
});

needing(missingEngine)('the default image', () => {
  test('builds C, makes a Python environment, and installs from npm into the home', () => {
    const script = `cd /tmp; echo 'int main() { return 0; }' >a.c; make -s a; ./a
python -m venv --without-pip venv; venv/bin/python -c 'import ensurepip, ssl, sqlite3'
mkdir tool; echo '{"name":"tool","version":"1.0.0","bin":"tool"}' >tool/package.json; echo '#!/bin/sh' >tool/tool
npm install --global --offline --install-links ./tool >&2; which tool pipx sudo`;
    const said = docker('run', '--rm', '--network', 'none', SANDBOX_IMAGE, 'sh', '-ec', script);
    expect(said.split('\n')).toEqual(['/home/sandbox/.local/bin/tool', '/usr/bin/pipx', '/usr/bin/sudo']);
  });
});
