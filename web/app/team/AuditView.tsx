// The audit log, newest first, a page at a time.
import { useEffect, useRef, useState } from 'preact/hooks';
import type { AuditEntry } from '../../client/protocol.ts';
import { visibleName } from '../files/format.ts';
import type { Host } from '../host.ts';
import { Button } from '../ui/Button.tsx';
import { deviceName } from './device-name.ts';
import { type NameOf, useNames } from './names.ts';
import { Loading, Problem } from './parts.tsx';
import { type Column, Table } from './Table.tsx';

const PAGE_ENTRIES = 100;
/** A search waits for this long a pause in the typing. */
const TYPING_PAUSE_MS = 250;
const time = new Intl.DateTimeFormat([], { dateStyle: 'medium', timeStyle: 'medium' });

const actorOf = ({ userId, actor }: AuditEntry) => ({ id: userId ?? '', name: actor });

/** A device's label is its browser's user agent. */
const readable = (detail: AuditEntry['detail']) =>
  detail.kind === 'device' ? { ...detail, label: deviceName(String(detail.label)) } : detail;

const columnsFor = (nameOf: NameOf): Column<AuditEntry>[] => [
  { title: 'Action', kind: 'lead', cell: ({ action }) => <code>{action}</code> },
  { title: 'Who', cell: (entry) => <bdi>{entry.userId ? nameOf(actorOf(entry)) : entry.actor}</bdi> },
  { title: 'When', cell: ({ at }) => <time>{time.format(at)}</time> },
  {
    title: 'Details',
    kind: 'wide',
    cell: ({ detail }) =>
      Object.entries(readable(detail)).map(([name, value]) => (
        <span key={name} class="team-detail">
          <span class="muted">{name}</span> <bdi>{visibleName(String(value))}</bdi>{' '}
        </span>
      )),
  },
];

export function AuditView({ host: { api } }: { host: Host }) {
  const [log, setLog] = useState<{ entries: AuditEntry[]; hasOlder: boolean }>();
  const [search, setSearch] = useState('');
  const [problem, setProblem] = useState<string>();
  const loading = useRef(new AbortController());
  const nameOf = useNames(api, log?.entries.filter(({ userId }) => userId).map(actorOf) ?? []);

  async function load(newer: AuditEntry[] = []) {
    loading.current.abort();
    loading.current = new AbortController();
    const { signal } = loading.current;
    const query = { search, before: newer.at(-1)?.id, limit: PAGE_ENTRIES };
    setProblem(undefined);
    try {
      const { entries } = await api.request<{ entries: AuditEntry[] }>('GET', 'api/admin/audit', { query, signal });
      setLog({ entries: [...newer, ...entries], hasOlder: entries.length === PAGE_ENTRIES });
    } catch (error) {
      if (!signal.aborted) setProblem((error as Error).message);
    }
  }

  useEffect(() => {
    setLog(undefined);
    const timer = setTimeout(() => load(), search ? TYPING_PAUSE_MS : 0);
    return () => {
      clearTimeout(timer);
      loading.current.abort();
    };
  }, [search]);

  return (
    <>
      <div class="team-form">
        <label class="grow">
          Filter the entries of the whole log
          <input value={search} onInput={({ currentTarget }) => setSearch(currentTarget.value)} />
        </label>
        <Button icon="refresh" onClick={() => load()}>
          Refresh
        </Button>
      </div>
      {!log && !problem && <Loading />}
      {log?.entries.length === 0 && <p class="muted">No entry matches.</p>}
      {!!log?.entries.length && (
        <Table label="Audit log" columns={columnsFor(nameOf)} items={log.entries} keyOf={({ id }) => id} />
      )}
      <Problem text={problem} />
      {log?.hasOlder && <Button onClick={() => load(log.entries)}>Load older entries</Button>}
    </>
  );
}
