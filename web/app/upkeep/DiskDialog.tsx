// What the sandbox uses of the disk, and how to make room.
import { useEffect } from 'preact/hooks';
import type { DiskInfo, DiskUse } from '../../client/protocol.ts';
import { formatBytes } from '../files/format.ts';
import type { Host } from '../host.ts';
import { Loading, Problem, Row, When } from '../team/parts.tsx';
import { useChanges } from '../team/remote.ts';
import { Button } from '../ui/Button.tsx';
import { Dialog } from '../ui/Dialog.tsx';

const PARTS: [keyof DiskUse, name: string, detail: string][] = [
  ['workspace', 'Workspace', 'Your projects'],
  ['home', 'Home folder', 'Settings, caches and your own tools'],
  ['container', 'Rest of the container', '/tmp and system packages. Rebuilding empties it'],
  ['deleted', 'Deleted files', 'Still open in a program. Ending it frees them'],
];

const ADVICE: Partial<Record<DiskInfo['state'], string>> = {
  near: 'At the limit, nothing more can be written.',
  held: 'Nothing can be written, and uploads, chats and ssh are refused. Nothing was deleted. Once you are under the limit, it is released by itself.',
};

export function DiskDialog({ host: { api, events }, onClose }: { host: Host; onClose(): void }) {
  const { change, busy, problem } = useChanges();
  // The event stream brings the result.
  const measure = () => change('measure', () => api.request('GET', 'api/sandbox/disk'));
  useEffect(() => void measure(), []);
  const disk = events.sandbox.value?.disk;
  const { usedBytes, limitBytes, parts, measuredAt } = disk ?? {};
  const advice = disk && ADVICE[disk.state];
  const isBusy = busy.length > 0;
  const actions = (
    <Button icon="refresh" aria-disabled={isBusy} onClick={measure}>
      {isBusy ? 'Measuring…' : 'Measure again'}
    </Button>
  );
  return (
    <Dialog title="Disk usage" onClose={onClose} actions={actions}>
      {usedBytes === undefined && (isBusy ? <Loading /> : <p class="muted">It has not been measured yet.</p>)}
      {usedBytes !== undefined && measuredAt && (
        <p>
          <b>{formatBytes(usedBytes)}</b> {limitBytes && `of ${formatBytes(limitBytes)} `}used.{' '}
          <span class="muted">
            Measured <When at={measuredAt} />.
          </span>
        </p>
      )}
      {usedBytes !== undefined && limitBytes && (
        <meter class="disk-meter" aria-label="Used" value={usedBytes / limitBytes} low={0.9} high={0.999} optimum={0} />
      )}
      <ul class="team-rows">
        {PARTS.filter(([part]) => parts?.[part] !== undefined).map(([part, name, detail]) => (
          <Row key={part} name={name} detail={detail}>
            <span class="disk-part">{formatBytes(parts?.[part] ?? 0)}</span>
          </Row>
        ))}
      </ul>
      {advice && (
        <p>
          {advice} To find what is large, run <code>du -xhd1 /workspace ~ /tmp</code> in a terminal.
        </p>
      )}
      <Problem text={problem ?? disk?.problem} />
    </Dialog>
  );
}
