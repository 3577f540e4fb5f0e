// The user's recordings and, for an admin, those that the operator asked for: to play, download or delete.
import './recordings.css';
import { useState } from 'preact/hooks';
import type { AdminRecording, Recording } from '../../client/protocol.ts';
import { formatBytes, visibleName } from '../files/format.ts';
import type { Host } from '../host.ts';
import { Loading, Problem, Row, Rows } from '../team/parts.tsx';
import { useChanges, useRemote } from '../team/remote.ts';
import { Button } from '../ui/Button.tsx';
import { confirm } from '../ui/confirm.tsx';
import { Dialog } from '../ui/Dialog.tsx';
import { lazy } from '../ui/lazy.tsx';
import { downloadCast } from './casts.ts';

const Player = lazy(async () => (await import('./Player.tsx')).Player, <Loading />);
/** Rows at a time. A user may have thousands. */
const PAGE = 50;

type Listed = Recording & Partial<AdminRecording>;

const timeOf = ({ startedAt }: Listed) =>
  new Date(startedAt).toLocaleString([], { dateStyle: 'medium', timeStyle: 'medium' });
const nameOf = (each: Listed) =>
  visibleName([each.user, each.profile.replace(/^@(in:)?/, ''), timeOf(each)].filter(Boolean).join(' · '));

function lengthOf({ startedAt, endedAt }: Listed): string {
  if (!endedAt) return 'Being recorded';
  const seconds = Math.round((endedAt - startedAt) / 1000);
  const minutes = Math.round(seconds / 60);
  if (seconds < 100) return `${seconds} s`;
  return minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export function RecordingsDialog({ host, onClose }: { host: Host; onClose(): void }) {
  const [playing, play] = useState<Listed>();
  const back = () => play(undefined);
  return (
    <Dialog title={playing ? nameOf(playing) : 'Recordings'} wide onClose={onClose}>
      {playing && <Player api={host.api} recording={playing} onClose={back} />}
      <div hidden={!!playing}>
        <List host={host} onPlay={play} />
        {host.me.role === 'admin' && <List host={host} onPlay={play} isEveryones />}
      </div>
    </Dialog>
  );
}

function List({ host, isEveryones, onPlay }: { host: Host; isEveryones?: boolean; onPlay(recording: Listed): void }) {
  const { api, events } = host;
  const [skip, setSkip] = useState(0);
  const base = isEveryones ? 'api/admin/recordings' : 'api/recordings';
  const recorded = events.terminals.value?.flatMap(({ id, recording }) => (recording ? id : [])).join();
  const path = isEveryones ? `${base}?skip=${skip}&limit=${PAGE}` : base;
  const list = useRemote<{ recordings: Listed[]; total?: number }>(api, path, recorded);
  const { change, busy, problem } = useChanges(list.reload);
  const { recordings = [], total = recordings.length } = list.value ?? {};
  if (!list.value) return list.problem ? <Problem text={list.problem} /> : isEveryones ? null : <Loading />;
  if (isEveryones && total === 0) return null;

  async function remove(recording: Listed) {
    const text = `${nameOf(recording)} is deleted for good.`;
    if (!(await confirm({ title: 'Delete this recording?', text, action: 'Delete recording' }))) return;
    await api.request('DELETE', `${base}/${recording.id}`);
  }

  const rows = (isEveryones ? recordings : recordings.slice(skip, skip + PAGE)).map((each) => {
    const [{ id, adminsCanWatch, endedAt, bytes }, name] = [each, nameOf(each)];
    const detail = [lengthOf(each), formatBytes(bytes), !isEveryones && adminsCanWatch && 'Admins can watch it'];
    const act = (work: () => Promise<unknown>) => ({
      'aria-disabled': busy.includes(id),
      onClick: () => change(id, work),
    });
    return (
      <Row key={id} name={name} detail={detail.filter(Boolean).join(' · ')}>
        <span class="recording-actions">
          {(isEveryones ? !!endedAt : !adminsCanWatch) && (
            <Button icon="trash" label={`Delete ${name}`} {...act(() => remove(each))} />
          )}
          <Button icon="download" label={`Download ${name}`} {...act(() => downloadCast(api, each))} />
          <Button label={`Play ${name}`} onClick={() => onPlay(each)}>
            Play
          </Button>
        </span>
      </Row>
    );
  });
  return (
    <>
      <Rows
        title={isEveryones ? 'Recorded for the operator' : 'Yours'}
        empty={skip > 0 ? 'No more.' : 'None yet. “Record this terminal” in the menu starts one.'}
      >
        {rows}
      </Rows>
      <div class="recording-pages">
        {isEveryones && <p class="muted">Each time that you play or download one goes into the audit log.</p>}
        {skip > 0 && <Button onClick={() => setSkip(skip - PAGE)}>Newer</Button>}
        {skip + PAGE < total && <Button onClick={() => setSkip(skip + PAGE)}>Older</Button>}
      </div>
      <Problem text={problem ?? list.problem} />
    </>
  );
}
