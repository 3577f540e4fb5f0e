// The limits of a sandbox on Kubernetes, on the test cluster.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, test } from 'vitest';
import { connectCluster } from '../../server/sandbox/drivers/kubernetes/cluster.ts';
import { newSandbox } from '../kubernetes/support.ts';
import { missingCluster, openNamespace, recycleVolumes } from '../support/cluster.ts';
import { needing } from '../support/needs.ts';
import { MIB, MINUTE, times } from './support.ts';

needing(missingCluster)('on Kubernetes', () => {
  let namespace;
  beforeAll(async () => {
    [namespace] = await Promise.all([openNamespace(), recycleVolumes()]);
  });
  afterAll(() => namespace.close());

  test.concurrent('other files', { timeout: 3 * MINUTE }, async (context) => {
    const holding = async (mib) => {
      const made = await newSandbox(context, namespace, { kubernetes: { ephemeralStorage: '20m' } });
      const process = await made.terminal();
      await made.sh(`echo kept >file; head -c ${mib * MIB} /dev/zero >/tmp/fill`);
      return { ...made, process };
    };
    // The smaller is written first, so it has been measured by the time that the larger is.
    const under = await holding(19);
    const over = await holding(21);
    const { message } = (await over.process.ended).cause;
    context.expect(message).toMatch(/^The cluster evicted the sandbox: .*ephemeral.*Files are kept\.$/);
    context.expect(await over.sh('cat file')).toBe('kept');
    context.expect(await under.sh('wc -c </tmp/fill')).toBe(`${19 * MIB}`);
  });

  test.concurrent('time to start', async (context) => {
    const startWithNodeAfter = async (ms) => {
      const label = `${namespace.name}-${ms}`;
      const kubernetes = { nodeSelector: { [label]: 'yes' }, startTimeout: '30s' };
      const { sandbox, driver } = await newSandbox(context, namespace, { kubernetes });
      const outcome = sandbox.ensureRunning().catch((error) => error);
      await sleep(ms);
      await namespace.kubectl('label', 'node/node', `${label}=yes`);
      return { error: await outcome, running: (await driver.list())[0].running };
    };
    const [under, over] = await Promise.all([20_000, 32_000].map(startWithNodeAfter));
    context.expect([under.running, over.running]).toEqual([true, false]);
    context.expect(over.error.message).toMatch(/did not start within 30 s.*No node can take/);
  });

  test.concurrent('one API request: 15 s', async (context) => {
    const listDelayed = async (ms) => {
      const delaying = createServer((socket) => {
        socket.on('error', () => {});
        setTimeout(() => socket.pipe(connect(namespace.api.port, '127.0.0.1').on('error', () => {})).pipe(socket), ms);
      });
      await once(delaying.listen(0, '127.0.0.1'), 'listening');
      context.onTestFinished(() => void delaying.close());
      const direct = namespace.settings().kubernetes.kubeconfig;
      const kubeconfig = `${direct}-${ms}`;
      const text = readFileSync(direct, 'utf8');
      writeFileSync(kubeconfig, text.replace(`:${namespace.api.port}`, `:${delaying.address().port}`));
      const { driver } = await newSandbox({ onTestFinished() {} }, namespace, { kubernetes: { kubeconfig } });
      return driver.list().catch(({ code, message }) => `${code}: ${message}`);
    };
    context
      .expect(await Promise.all([13_500, 15_500].map(listDelayed)))
      .toEqual([[], 'SANDBOX_UNAVAILABLE: Cannot reach the Kubernetes API server: it did not answer in time.']);
  });

  test.concurrent('one API request: tried again while the API server turns it away', async (context) => {
    const name = namespace.name;
    const flowControl = (kind, spec) =>
      namespace.create({ apiVersion: 'flowcontrol.apiserver.k8s.io/v1', kind, metadata: { name }, spec });
    const everything = { verbs: ['*'], apiGroups: ['*'], resources: ['*'], namespaces: ['*'] };
    const limited = { nominalConcurrencyShares: 0, borrowingLimitPercent: 0, limitResponse: { type: 'Reject' } };
    await namespace.kubectl('create', 'rolebinding', name, '--clusterrole=cluster-admin', `--user=${name}`);
    await flowControl('PriorityLevelConfiguration', { type: 'Limited', limited });
    await flowControl('FlowSchema', {
      priorityLevelConfiguration: { name },
      rules: [{ subjects: [{ kind: 'User', user: { name } }], resourceRules: [everything] }],
    });
    const direct = namespace.settings().kubernetes.kubeconfig;
    const kubeconfig = `${direct}-busy`;
    writeFileSync(kubeconfig, readFileSync(direct, 'utf8').replace(/^( +)client-key-data/m, `$1as: ${name}\n$&`));
    const { driver } = await newSandbox({ onTestFinished() {} }, namespace, { kubernetes: { kubeconfig } });
    context.onTestFinished(() =>
      namespace.kubectl('delete', `flowschema/${name}`, `prioritylevelconfiguration/${name}`),
    );
    // Such a level serves one request at a time.
    const rejected = async () =>
      (await namespace.kubectl('get', '--raw', '/debug/api_priority_and_fairness/dump_priority_levels'))
        .match(new RegExp(`^${name},.*`, 'm'))?.[0]
        .split(',')[7];
    while (!Number(await rejected()))
      context.expect(await Promise.all(times(4, () => driver.list()))).toEqual(times(4, () => []));
  });

  test.concurrent("workspace and home: a claim at and past the volumes' 100 GiB", async (context) => {
    const at = await newSandbox(context, namespace, { kubernetes: { storageSize: '100g' } });
    const past = await newSandbox(context, namespace, { kubernetes: { storageSize: '102401m', startTimeout: '20s' } });
    await Promise.all([
      context.expect(at.sh('echo started')).resolves.toBe('started'),
      context.expect(past.sandbox.ensureRunning()).rejects.toThrow(/within 20 s.*storage/),
    ]);
  });

  test.concurrent('workspace and home: a claim at and past a quota', async (context) => {
    const own = await openNamespace();
    context.onTestFinished(own.close);
    await own.kubectl('create', 'quota', 'team', '--hard=requests.storage=10Gi');
    await own.kubectl('wait', 'quota/team', '--for=jsonpath={.status.hard}');
    const past = await newSandbox(context, own, { kubernetes: { storageSize: '10241m' } });
    await context.expect(past.sandbox.ensureRunning()).rejects.toMatchObject({ code: 'LIMIT_REACHED' });
    context.expect(await (await newSandbox(context, own)).sh('echo started')).toBe('started');
  });

  test('a quota that keeps changing fails no start', async (context) => {
    const own = await openNamespace();
    context.onTestFinished(own.close);
    await own.kubectl('create', 'quota', 'team', '--hard=pods=50,persistentvolumeclaims=50');
    await own.kubectl('wait', 'quota/team', '--for=jsonpath={.status.hard.pods}');
    const { api } = connectCluster(own.settings().kubernetes, {});
    const made = await Promise.all(times(4, () => newSandbox(context, own)));
    const end = Date.now() + 3000;
    const changing = times(8, async () => {
      while (Date.now() < end) {
        const body = [{ op: 'add', path: '/metadata/labels', value: { changed: randomUUID() } }];
        await api.patchNamespacedResourceQuota({ name: 'team', namespace: own.name, body });
      }
    });
    const said = await Promise.all([...made.map(({ sh }) => sh('echo started')), ...changing]);
    context.expect(said.filter(Boolean)).toEqual(times(4, () => 'started'));
  });
});
