// What is particular to sandboxes that are Pods.
import { once } from 'node:events';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { test } from 'vitest';
import { kubectl } from '../support/cluster.ts';
import { newSandbox } from './support.ts';

/** The API server pings a node every 5 s. */
const LONGER_THAN_A_PING_MS = 6000;

export function pods(namespace) {
  test('the Pod takes its settings from the config, and a stop keeps the claim', async (context) => {
    const { expect } = context;
    const runtimeClass = namespace().name;
    await namespace().create({
      apiVersion: 'node.k8s.io/v1',
      kind: 'RuntimeClass',
      metadata: { name: runtimeClass },
      handler: 'runc',
    });
    context.onTestFinished(() => kubectl('delete', 'runtimeclass', runtimeClass));
    const toleration = { key: 'sandboxes', operator: 'Exists', effect: 'NoSchedule' };
    const nodeSelector = { 'kubernetes.io/os': 'linux' };
    const { sandbox, driver, config, name, sh, get } = await newSandbox(context, namespace(), {
      memory: '100m',
      cpus: 0.5,
      user: '1234:5678',
      network: 'gateway',
      kubernetes: {
        requests: { cpus: 0.02, memory: '1g' },
        storageClass: 'standard',
        storageSize: '3g',
        runtimeClass,
        nodeSelector,
        tolerations: [toleration],
        imagePullSecrets: ['registry'],
      },
    });
    expect(await sh('stat -c %u:%g . ~; ls /var/run/secrets; grep CapEff /proc/self/status')).toBe(
      '1234:5678\n1234:5678\nCapEff:\t0000000000000000',
    );
    const { metadata, spec } = await get('pod');
    expect(metadata.labels['sandterm.network']).toBe('gateway');
    expect(spec).toMatchObject({
      runtimeClassName: runtimeClass,
      nodeSelector,
      imagePullSecrets: [{ name: 'registry' }],
    });
    expect(spec.tolerations).toContainEqual(toleration);
    const { limits, requests } = spec.containers[0].resources;
    expect([limits.cpu, limits.memory, requests.cpu, requests.memory]).toEqual([
      '500m',
      '104857600',
      '20m',
      '104857600',
    ]);

    const review = (changes) => {
      Object.assign(config.sandbox, changes);
      return driver.review({ id: 'owner', settings: config.sandbox });
    };
    expect(await review({})).toEqual({ mustStop: false, outdated: [] });
    expect(await review({ memory: 2 ** 30 })).toEqual({ mustStop: false, outdated: ['config'] });
    expect(await review({ supervisor: true })).toEqual({ mustStop: false, outdated: ['config', 'supervisor'] });

    config.sandbox.network = 'none';
    expect(await sandbox.review()).toBe(true);
    expect(sandbox.stopCause.message).toContain('rights, network or folders changed');
    await namespace().kubectl('wait', '--for=delete', `pod/${name}`, '--timeout=60s');
    expect((await get('pvc')).spec).toMatchObject({
      storageClassName: 'standard',
      resources: { requests: { storage: `${3 * 2 ** 30}` } },
    });
    expect(await driver.list()).toEqual([{ id: 'owner', running: false }]);
  });

  test('a claim is mounted, /dev/shm holds 200 MB, and a Pod with a mount that was taken away is not used', async (context) => {
    const spec = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
    await namespace().create({ apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { name: 'shared' }, spec });
    const mounts = [{ source: 'shared', target: '/workspace/sets/data', readOnly: true }];
    const { sandbox, driver, config, sh } = await newSandbox(context, namespace(), { mounts, entrypoint: true });
    const said = await sh(
      'touch sets/data/a 2>&1; touch sets/a && dd if=/dev/zero of=/dev/shm/a bs=1M count=200 && echo fits',
    );
    context.expect(said).toMatch(/Read-only file system\nfits$/);
    context.expect(sandbox.running.entrypoint).toEqual({ env: {} });
    config.sandbox.mounts = [];
    context.expect(await driver.adopt({ id: 'owner', settings: config.sandbox })).toBeUndefined();
    context.expect(await driver.list()).toEqual([{ id: 'owner', running: false }]);
  });

  test('starts that race make one Pod, and long commands reach a terminal whole', async (context) => {
    const { sandbox, driver } = await newSandbox(context, namespace());
    await Promise.all(
      Array.from({ length: 3 }, () => driver.start({ id: 'owner', settings: sandbox.settings }, () => {})),
    );
    context.expect(await driver.list()).toEqual([{ id: 'owner', running: true }]);
    const long = "it's\n\x03\x04é\\".repeat(3000);
    const program = {
      argv: ['sh', '-c', '[ "$1" = "$LONG" ] && printf %s "$1" | wc -c', 'sh', long],
      env: { LONG: long },
    };
    const { output } = await sandbox.openPty(program, { cols: 80, rows: 24 });
    context.expect(Number(await buffer(output))).toBe(Buffer.byteLength(long));
  });

  test('a terminal that runs by exec has its size, its exit code, and leaves nothing running', async (context) => {
    const { sandbox, sh } = await newSandbox(context, namespace());
    const script = `stty size; trap '' HUP; sleep 999 >/dev/null 2>&1 & until [ "$(stty size)" = "50 100" ]; do sleep 0.05; done; exit 7`;
    const process = await sandbox.openPty({ argv: ['sh', '-c', script] }, { cols: 132, rows: 40 });
    context.expect(`${await once(process.output.resume(), 'data')}`).toContain('40 132');
    process.channel.resize({ cols: 100, rows: 50 });
    context.expect(await process.ended).toEqual({ code: 7 });
    await context.expect.poll(() => sh('pgrep -f "^sleep 999"')).toBe('');
  });

  test('a slow reader loses nothing, and nothing is left behind', async (context) => {
    const { sandbox, sh } = await newSandbox(context, namespace());
    // Output is at risk when the exit finds the buffers on the way nearly full, and their sizes vary.
    const sizes = [8, 12, 16, 20, 24].map((megabytes) => megabytes * 1e6);
    const read = async (bytes: number) => {
      const process = await sandbox.spawn({ argv: ['head', '-c', `${bytes}`, '/dev/zero'] });
      await sleep(LONGER_THAN_A_PING_MS);
      return (await buffer(process.output)).length;
    };
    context.expect(await Promise.all(sizes.map(read))).toEqual(sizes);
    await context.expect.poll(() => sh('ls /dev/shm; pidof cat')).toBe('');
  });

  test('a program that closes its output still gets its input', async (context) => {
    const { sandbox, sh } = await newSandbox(context, namespace());
    const process = await sandbox.spawn({ argv: ['sh', '-c', 'exec >file 2>&1; sleep 0.3; wc -c'] });
    process.input.end('x'.repeat(500_000));
    await context.expect.poll(() => sh('cat file')).toBe('500000');
  });
}
