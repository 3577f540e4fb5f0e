// A host workspace under a rootless engine, whose containers see that folder as root's.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, mkdirSync, mkdtempSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { withBusybox } from '../support/busybox.ts';
import { missingProgram, needing } from '../support/needs.ts';
import { newServer } from '../support/server.ts';
import { V1Client } from '../support/terminal-clients.ts';

const NOBODY = 65534;
/** It runs in namespaces of its own, so the machine's /etc and network stay as they are. */
const ENGINE = `mount --bind "$0/ids" /etc/subuid && mount --bind "$0/ids" /etc/subgid &&
exec setpriv --reuid ${NOBODY} --regid ${NOBODY} --clear-groups env -i PATH=/usr/sbin:/usr/bin HOME="$0" XDG_RUNTIME_DIR="$0" \\
  rootlesskit --copy-up=/etc --copy-up=/run --propagation=rslave sh -c 'rm -f /run/docker /run/containerd /etc/docker
    exec dockerd --bridge=none --iptables=false --ip-forward=false --storage-driver=vfs'`;

async function startEngine(image: string) {
  const home = mkdtempSync(join(tmpdir(), 'sandterm-'));
  chownSync(home, NOBODY, NOBODY);
  writeFileSync(join(home, 'ids'), 'nobody:200000:65536\n', { mode: 0o644 });
  const engine = spawn('unshare', ['--mount', '--net', 'sh', '-c', ENGINE, home], { stdio: 'ignore' });
  const exited = once(engine, 'exit');
  const host = `unix://${home}/docker.sock`;
  const shell = (script: string) => execFileSync('sh', ['-c', script, host, image], { stdio: 'pipe' });
  onTestFinished(async () => {
    shell('docker -H "$0" ps -q | xargs -r docker -H "$0" kill');
    engine.kill();
    await exited;
    rmSync(home, { recursive: true });
  });
  await vi.waitFor(() => shell('docker -H "$0" version'), { timeout: 60_000, interval: 250 });
  shell('docker save "$1" | docker -H "$0" load');
  return { home, host };
}

const missing = ['rootlesskit', 'newuidmap', 'dockerd'].map(missingProgram).find(Boolean);

needing(missing || (process.getuid?.() !== 0 && 'It must run as root.'))('a rootless engine', () => {
  withBusybox('with a host workspace', (image) => {
    test("can write to it, and new files belong to the folder's owner", async () => {
      const { home, host } = await startEngine(image);
      const workspace = join(home, 'project');
      mkdirSync(workspace, { mode: 0o755 });
      chownSync(workspace, NOBODY, NOBODY);
      const sandbox = { driver: 'docker', image, workspace, network: 'none', docker: { host } };
      const server = await newServer({ sandbox, profiles: { sh: { command: ['sh'] } } }).start();

      const client = new V1Client(server);
      await client.sees('#');
      client.type('touch made ~/made; echo "status $?"; grep CapEff /proc/self/status\r');
      await client.sees('status 0');
      await client.sees('0000000000000000');
      expect(statSync(join(workspace, 'made')).uid).toBe(NOBODY);
    });
  });
});
