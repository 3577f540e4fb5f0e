// The allow-list across reloads and restarts, and with pip. The image has no Python, so this machine's is copied in.
import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { Internet } from '../egress/support.ts';
import { docker, missingEngine, missingProgram, needing } from '../support/needs.ts';
import { PlainClient } from '../support/terminal-clients.ts';

const WHEEL = 'tiny-1-py3-none-any.whl';
const PACK = `import os, pip, sys, sysconfig, tarfile, zipfile
with zipfile.ZipFile(sys.argv[1], 'w') as wheel:
  wheel.writestr('tiny-1.dist-info/METADATA', 'Metadata-Version: 2.1\\nName: tiny\\nVersion: 1\\n')
  wheel.writestr('tiny-1.dist-info/WHEEL', 'Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n')
  wheel.writestr('tiny-1.dist-info/RECORD', '')
skipped = ('site-packages', 'test', '__pycache__', os.path.basename(sysconfig.get_config_var('LIBPL')))
wanted = lambda entry: None if os.path.basename(entry.name) in skipped else entry
library, lib = 'lib/python' + sysconfig.get_python_version(), sysconfig.get_config_var('LIBDIR')
with tarfile.open(fileobj=sys.stdout.buffer, mode='w|', dereference=True) as out:
  out.add(sys.executable, 'bin/python')
  out.add(sysconfig.get_path('stdlib'), library, filter=wanted)
  out.add(pip.__path__[0], library + '/pip', filter=wanted)
  for name in os.listdir(lib):
    if name.startswith('libpython') and '.so.' in name: out.add(lib + '/' + name, 'lib/' + name)`;

needing(missingEngine || missingProgram('python3'))('the allow-list', () => {
  test('pip installs from a listed index, and names one that is refused', async () => {
    const server = new Internet();
    onTestFinished(() => server.dispose());
    server.configure({
      sandbox: { driver: 'docker', network: 'allowlist', egress: { allow: await server.prepare() } },
    });
    mkdirSync(join(server.www, 'tiny'));
    writeFileSync(join(server.www, 'tiny/index.html'), `<a href="/${WHEEL}">${WHEEL}</a>`);
    const python = execFileSync('python3', ['-c', PACK, join(server.www, WHEEL)], { maxBuffer: 2 ** 29 });
    const shell = new PlainClient(await server.start());
    await shell.run('true');
    server.sh('cat >/tmp/ca.pem');
    server.sh('tar x -C /tmp', python);

    const pip =
      'LD_LIBRARY_PATH=/tmp/lib /tmp/bin/python -m pip install --disable-pip-version-check --retries 1 -t out tiny';
    expect(await shell.run(`${pip} -i https://unlisted.test 2>&1`)).toContain(
      'unlisted.test:443 is not on the allow-list',
    );
    const index = `https://site.test:${server.ports.https}`;
    expect(await shell.run(`${pip} --cert /tmp/ca.pem -i ${index} 2>&1`)).toContain('Successfully installed tiny-1');
  });

  test('a reload takes the internet away, rules outlast a crash, and with no supervisor nothing is reached', async () => {
    const server = new Internet();
    onTestFinished(() => server.dispose());
    const sandbox = { driver: 'docker', network: 'allowlist', egress: { allow: await server.prepare() } };
    const network = () => docker('inspect', '-f', '{{.HostConfig.NetworkMode}}', server.containerOf());
    const ask = () => new PlainClient(server).run('curl -s http://wanted.test/; echo " $?"');
    server.configure({ sandbox: { ...sandbox, network: 'internet' } });
    expect(await new PlainClient(await server.start()).run('echo "[$HTTPS_PROXY]"')).toBe('[]');
    expect(network()).not.toBe('none');

    server.configure({ sandbox });
    await server.cli('reload');
    await server.api('POST /api/admin/egress', { body: { allow: 'wanted.test' } });
    expect([await ask(), network()]).toEqual(['by proxy 0', 'none']);
    await server.stop('SIGKILL');
    await server.start();
    expect(await ask()).toBe('by proxy 0');

    await server.stop();
    server.configure({ sandbox: { ...sandbox, supervisor: false } });
    await server.start();
    expect([await ask(), network()]).toEqual([' 7', 'none']);
  });
});
