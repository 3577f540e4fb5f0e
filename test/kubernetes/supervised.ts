// Where a Pod's supervisor comes from when no init container brings it, and what is said when it cannot be had.
import { test } from 'vitest';
import { BUSYBOX } from '../support/cluster.ts';
import { SANDBOX_IMAGE } from '../support/needs.ts';
import { newSandbox } from './support.ts';

export function supervised(namespace) {
  test("with no image set for it, the supervisor runs on the sandbox's own Node.js", async (context) => {
    const { sandbox, sh } = await newSandbox(context, namespace(), { supervisor: true, image: SANDBOX_IMAGE });
    context.expect(await sh('cat /proc/$PPID/comm; ls /.sandterm')).toBe('sandterm-keeper\nruntime');
    context.expect(sandbox.running.withoutSupervisor).toBeUndefined();
  });

  test.for([
    ['cannot be pulled', 'localhost/no-such:image', /could not pull its image localhost\/no-such:image/],
    ['has no Node.js', BUSYBOX, /could not be copied from localhost\/busybox:test: .*"node"/],
  ])('if its image %s, programs run by exec, and it says why', async ([, supervisorImage, why], context) => {
    const { sandbox, sh } = await newSandbox(context, namespace(), { supervisor: true, supervisorImage });
    context.expect(await sh('echo works')).toBe('works');
    context.expect(sandbox.running.withoutSupervisor).toMatch(why);
    context.expect(sandbox.running.withoutSupervisor).toMatch(/it has none\. Set sandbox.supervisorImage/);
  });

  test('a Pod that was made without one, and holds no work, makes way for the next', async (context) => {
    const before = await newSandbox(context, namespace());
    await before.sh('echo kept >file');
    const { sandbox, sh } = await newSandbox(context, namespace(), { supervisor: true }, before.instanceId);
    context.expect(await sandbox.adopt()).toBeUndefined();
    context.expect(await sh('cat file; ls -d /.sandterm')).toBe('kept\n/.sandterm');
  });
}
