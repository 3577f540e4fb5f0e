// Where a Pod's supervisor comes from when no init container brings it, and what is said when it cannot be had.
import { test } from 'vitest';
import { TmuxSession } from '../../server/terminal/tmux.ts';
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

  test('a Pod that was made without one is kept for as long as it holds a tmux session', async (context) => {
    const size = { cols: 80, rows: 24 };
    const before = await newSandbox(context, namespace(), { image: SANDBOX_IMAGE });
    const program = { argv: ['sh', '-c', 'read -r line; echo "$line" >file; exit 7'] };
    (await new TmuxSession(await before.sandbox.ensureRunning(), 'a').create(program, size)).output.resume();
    const nextServer = () => newSandbox(context, namespace(), { supervisor: true }, before.instanceId);

    const running = await (await nextServer()).sandbox.adopt();
    context.expect(running.supervision.absence.remedy).toBe('restart');
    const session = new TmuxSession(running, 'a');
    const client = await session.attach(size);
    client.output.resume();
    client.input.write('kept\r');
    context.expect(await client.ended).toEqual({ code: 7 });
    await session.end();

    const { sandbox, sh } = await nextServer();
    context.expect(await sandbox.adopt()).toBeUndefined();
    context.expect(await sh('cat file; ls -d /.sandterm')).toBe('kept\n/.sandterm');
  });
}
