// The allow-list across reloads and restarts, and with pip.
import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { Internet } from '../egress/support.ts';
import { docker, missingEngine, missingProgram, needing } from '../support/needs.ts';
import { PlainClient } from '../support/terminal-clients.ts';

const WHEEL = 'tiny-1-py3-none-any.whl';
const PACK = `import io, sys, zipfile
out = io.BytesIO()
with zipfile.ZipFile(out, 'w') as wheel:
  wheel.writestr('tiny.py', 'def main(): print("tiny runs")')
  wheel.writestr('tiny-1.dist-info/entry_points.txt', '[console_scripts]\\ntiny = tiny:main\\n')
  wheel.writestr('tiny-1.dist-info/METADATA', 'Metadata-Version: 2.1\\nName: tiny\\nVersion: 1\\n')
  wheel.writestr('tiny-1.dist-info/WHEEL', 'Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n')
  wheel.writestr('tiny-1.dist-info/RECORD', '')
sys.stdout.buffer.write(out.getvalue())`;

needing(missingEngine || missingProgram('python3'))('the allow-list', () => {
  test('pip and pipx install from a listed index, with no root and for good, and a refused one is named', async () => {
    const server = new Internet();
    onTestFinished(() => server.dispose());
    server.configure({
      sandbox: { driver: 'docker', network: 'allowlist', egress: { allow: await server.prepare() } },
    });
    mkdirSync(join(server.www, 'tiny'));
    writeFileSync(join(server.www, 'tiny/index.html'), `<a href="/${WHEEL}">${WHEEL}</a>`);
    writeFileSync(join(server.www, WHEEL), execFileSync('python3', ['-c', PACK]));
    const shell = new PlainClient(await server.start());
    shell.type(`export PIP_CERT=/tmp/ca.pem PIP_RETRIES=1 PIP_INDEX_URL=https://site.test:${server.ports.https}\r`);
    await shell.run('true');
    server.sh('cat >/tmp/ca.pem');

    expect(await shell.run('pip install -i https://unlisted.test tiny 2>&1')).toContain(
      'unlisted.test:443 is not on the allow-list',
    );
    expect(await shell.run('pip install tiny 2>&1')).toContain('Successfully installed tiny-1');
    expect(await shell.run('pipx install --suffix=x tiny 2>&1')).toContain('tinyx');
    await server.api('POST /api/sandbox/rebuild');
    expect(await new PlainClient(server).run('tiny; tinyx')).toBe('tiny runs\ntiny runs');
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
