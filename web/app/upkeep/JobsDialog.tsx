// The jobs that terminals have left running, each with a way to end it.
import { visibleName } from '../files/format.ts';
import type { Host } from '../host.ts';
import { Problem, Row, Rows } from '../team/parts.tsx';
import { useChanges } from '../team/remote.ts';
import { Button } from '../ui/Button.tsx';
import { Dialog } from '../ui/Dialog.tsx';

export function JobsDialog({ host: { api, events }, onClose }: { host: Host; onClose(): void }) {
  const { change, busy, problem } = useChanges();
  const rows = (events.terminals.value ?? []).flatMap(({ id, name, profile, leftJobs = [] }) =>
    leftJobs.map(({ pid, command }) => {
      const [path, shown] = [`api/terminals/${id}/jobs/${pid}`, visibleName(command)];
      const end = () => change(path, () => api.request('DELETE', path));
      return (
        <Row key={path} name={shown} detail={`Process ${pid}, from ${name ?? profile}`}>
          <Button label={`End ${shown}`} aria-disabled={busy.includes(path)} onClick={end}>
            End
          </Button>
        </Row>
      );
    }),
  );
  return (
    <Dialog title="Background jobs" onClose={onClose}>
      <p class="muted">
        These run on after their terminal's program exited. Closing that tab ends them, and so does a stop of the
        sandbox.
      </p>
      <Rows title="Running" empty="No job is left.">
        {rows}
      </Rows>
      <Problem text={problem} />
    </Dialog>
  );
}
