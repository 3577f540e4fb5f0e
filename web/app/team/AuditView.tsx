// The audit log, newest first, a page at a time.
import { useEffect, useState } from 'preact/hooks';
import type { AuditEntry } from '../../client/protocol.ts';
import { visibleName } from '../files/format.ts';
import type { Host } from '../host.ts';
import { Button } from '../ui/Button.tsx';
import { Loading, Problem } from './parts.tsx';
import { useChanges } from './remote.ts';
import { type Column, Table } from './Table.tsx';

const PAGE_ENTRIES = 100;
const time = new Intl.DateTimeFormat([], { dateStyle: 'medium', timeStyle: 'medium' });

const COLUMNS: Column<AuditEntry>[] = [
  { title: 'Action', kind: 'lead', cell: ({ action }) => <code>{action}</code> },
  { title: 'Who', cell: ({ actor }) => <bdi>{actor}</bdi> },
  { title: 'When', cell: ({ at }) => <time>{time.format(at)}</time> },
  {
    title: 'Details',
    kind: 'wide',
    cell: ({ detail }) =>
      Object.entries(detail).map(([name, value]) => (
        <span key={name} class="team-detail">
          <span class="muted">{name}</span> <bdi>{visibleName(String(value))}</bdi>{' '}
        </span>
      )),
  },
];

export function AuditView({ host: { api } }: { host: Host }) {
  const [log, setLog] = useState<{ entries: AuditEntry[]; hasOlder: boolean }>();
  const [filter, setFilter] = useState('');
  const { change, problem } = useChanges();

  const load = (newer: AuditEntry[] = []) =>
    change('load', async () => {
      const query = { before: newer.at(-1)?.id, limit: PAGE_ENTRIES };
      const { entries } = await api.request<{ entries: AuditEntry[] }>('GET', 'api/admin/audit', { query });
      setLog({ entries: [...newer, ...entries], hasOlder: entries.length === PAGE_ENTRIES });
    });
  useEffect(() => void load(), []);

  const matching = log?.entries.filter(({ action, actor, detail }) =>
    [action, actor, ...Object.values(detail)].join(' ').toLowerCase().includes(filter.toLowerCase()),
  );
  return (
    <>
      <div class="team-form">
        <label class="grow">
          Filter the entries below
          <input value={filter} onInput={({ currentTarget }) => setFilter(currentTarget.value)} />
        </label>
        <Button icon="refresh" onClick={() => load()}>
          Refresh
        </Button>
      </div>
      {!log && !problem && <Loading />}
      {matching?.length === 0 && <p class="muted">No entry matches.</p>}
      {!!matching?.length && <Table label="Audit log" columns={COLUMNS} items={matching} keyOf={({ id }) => id} />}
      <Problem text={problem} />
      {log?.hasOlder && <Button onClick={() => load(log.entries)}>Load older entries</Button>}
    </>
  );
}
