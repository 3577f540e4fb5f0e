// The model tokens that each user has spent through the gateway.
import { useState } from 'preact/hooks';
import type { DailyUsage, UsageReport } from '../../client/protocol.ts';
import type { Host } from '../host.ts';
import { Button } from '../ui/Button.tsx';
import { type NameOf, useNames } from './names.ts';
import { Loading, Problem } from './parts.tsx';
import { useRemote } from './remote.ts';
import { type Column, Table } from './Table.tsx';

const PERIODS = { Today: 1, 'Last 7 days': 7, 'Last 30 days': 30, 'Last 365 days': 365 };
const COUNTS = {
  Requests: 'requests',
  Input: 'inputTokens',
  Output: 'outputTokens',
  'Cache writes': 'cacheWriteTokens',
  'Cache reads': 'cacheReadTokens',
  Counted: 'countedTokens',
} as const;

/** One user's days in the period. */
type Days = [DailyUsage, ...DailyUsage[]];
const total = (days: DailyUsage[], field: (typeof COUNTS)[keyof typeof COUNTS]) =>
  days.reduce((sum, day) => sum + day[field], 0);

function byUser(usage: DailyUsage[]): Days[] {
  const groups = new Map<string, Days>();
  for (const day of usage) groups.set(day.userId, [day, ...(groups.get(day.userId) ?? [])]);
  return [...groups.values()].sort((a, b) => total(b, 'countedTokens') - total(a, 'countedTokens'));
}

function columnsFor({ dailyTokens, today }: UsageReport, nameOf: NameOf): Column<Days>[] {
  const columns: Column<Days>[] = [
    { title: 'User', kind: 'lead', cell: ([{ userId: id, name }]) => <bdi>{nameOf({ id, name })}</bdi> },
  ];
  for (const [title, field] of Object.entries(COUNTS)) {
    columns.push({ title, kind: 'number', cell: (days) => total(days, field).toLocaleString() });
  }
  if (!dailyTokens) return columns;
  const budget = (days: Days) => {
    const used = days.find(({ day }) => day === today)?.countedTokens ?? 0;
    // Multiplied first: 0.29 * 100 is a hair under 29.
    return (
      <span class={used >= dailyTokens ? 'error' : undefined}>{Math.floor((used * 100) / dailyTokens)}% used</span>
    );
  };
  return [...columns, { title: "Today's budget", kind: 'number', cell: budget }];
}

export function UsageView({ host: { api } }: { host: Host }) {
  const [days, setDays] = useState(30);
  const { value: report, problem, reload } = useRemote<UsageReport>(api, `api/admin/usage?days=${days}`);
  const nameOf = useNames(api, report?.usage.map(({ userId: id, name }) => ({ id, name })) ?? []);
  if (!report) return problem ? <Problem text={problem} /> : <Loading />;
  if (!report.enabled) {
    return <p class="muted">Tokens are counted by the gateway, and this server has no API key for it.</p>;
  }
  return (
    <>
      <div class="team-form">
        <label>
          Period
          <select value={days} onChange={({ currentTarget }) => setDays(Number(currentTarget.value))}>
            {Object.entries(PERIODS).map(([name, value]) => (
              <option key={name} value={value}>
                {name}
              </option>
            ))}
          </select>
        </label>
        <Button icon="refresh" onClick={reload}>
          Refresh
        </Button>
      </div>
      <Problem text={problem} />
      {report.usage.length ? (
        <Table
          label="Token usage"
          columns={columnsFor(report, nameOf)}
          items={byUser(report.usage)}
          keyOf={([{ userId }]) => userId}
        />
      ) : (
        <p>Nobody used the gateway in this period.</p>
      )}
      <p class="muted">
        Counted tokens are all four kinds together, with cache reads at a tenth. A day runs from midnight UTC.
        {report.dailyTokens !== null && ` Each user may spend ${report.dailyTokens.toLocaleString()} a day.`}
      </p>
    </>
  );
}
