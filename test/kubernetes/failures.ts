// What a user is told when the cluster cannot start a sandbox, or takes it away.
import { test } from 'vitest';
import { openNamespace } from '../support/cluster.ts';
import { newSandbox } from './support.ts';

export function failures(namespace) {
  test('no node has room', async (context) => {
    const kubernetes = { requests: { cpus: 1000 }, startTimeout: '8s' };
    const { sandbox, driver } = await newSandbox(context, namespace(), { cpus: 1000, kubernetes });
    const steps = [];
    const why = /No node can take your sandbox yet: .*Insufficient cpu/;
    await context.expect(sandbox.ensureRunning((step) => steps.push(step))).rejects.toThrow(why);
    context.expect(steps.at(-1)).toMatch(why);
    context.expect(await driver.list()).toEqual([{ id: 'owner', running: false }]);
  });

  test('the storage never comes', async (context) => {
    const kubernetes = { storageClass: 'no-such-class', startTimeout: '8s' };
    const { sandbox } = await newSandbox(context, namespace(), { kubernetes });
    await context.expect(sandbox.ensureRunning()).rejects.toThrow(/within 8 s.*storage.*"no-such-class" not found/);
  });

  test('the image cannot be pulled', async (context) => {
    const { sandbox, driver } = await newSandbox(context, namespace(), { image: 'localhost/no-such:image' });
    await context.expect(sandbox.ensureRunning()).rejects.toThrow('could not pull the image localhost/no-such:image');
    context.expect(await driver.list()).toEqual([{ id: 'owner', running: false }]);
  });

  test('the quota is used up', async (context) => {
    const full = await openNamespace();
    context.onTestFinished(full.close);
    await full.kubectl('create', 'quota', 'team', '--hard=pods=0');
    await full.kubectl('wait', 'quota/team', '--for=jsonpath={.status.hard.pods}');
    const { sandbox } = await newSandbox(context, full);
    await context.expect(sandbox.ensureRunning()).rejects.toMatchObject({
      code: 'LIMIT_REACHED',
      message: context.expect.stringMatching(/quota for sandboxes is used up \(team, .*pods=0/),
    });
  });

  test('an eviction is named, even after the watch was dropped', async (context) => {
    const own = await openNamespace();
    context.onTestFinished(own.close);
    const { sandbox, driver, name, sh, terminal } = await newSandbox(context, own);
    await sandbox.ensureRunning((step) => step === 'Starting your sandbox…' && own.api.drop());
    const process = await terminal('echo kept >file; cat');
    await context.expect.poll(() => sh('cat file')).toBe('kept');

    const eviction = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name } };
    await own.create(eviction, '--raw', `/api/v1/namespaces/${own.name}/pods/${name}/eviction`);
    const message = 'The cluster evicted the sandbox: its node is being drained. Files are kept.';
    context.expect((await process.ended).cause.message).toBe(message);
    await own.kubectl('wait', '--for=delete', `pod/${name}`, '--timeout=60s');
    context.expect((await driver.diagnose('owner')).message).toBe(message);
  });

  test('running out of memory is named, whether a program or the whole sandbox dies', async (context) => {
    const { sandbox, sh, terminal } = await newSandbox(context, namespace(), { memory: '40m' });
    const hog = await terminal('exec tail /dev/zero');
    context.expect((await hog.ended).cause).toMatchObject({ code: 'OUT_OF_MEMORY' });

    // The container's first process is given a line too long for what /dev/shm leaves. Under cgroup v2 any would do.
    const first = await sh("ps | awk '/read -r [_]/ { print $1; exit }'");
    context.expect(first).toMatch(/^\d+$/);
    const bystander = await terminal();
    await sh(`cat /dev/zero >/dev/shm/fill; exec tr '\\0' x </dev/zero >/proc/${first}/fd/0`).catch(() => {});
    context
      .expect((await bystander.ended).cause.message)
      .toBe('The sandbox ran out of memory and stopped. Files are kept.');
    context.expect(sandbox.state).toBe('stopped');
    context.expect(await sh('echo again')).toBe('again');
  });
}
