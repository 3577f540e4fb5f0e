// Every user with their sandbox, and what an admin can do to them.
import { useState } from 'preact/hooks';
import { MAX_NAME_CHARS, type UserInfo } from '../../client/protocol.ts';
import { formatBytes } from '../files/format.ts';
import type { Host } from '../host.ts';
import { Button } from '../ui/Button.tsx';
import { confirm } from '../ui/confirm.tsx';
import { namesAmong } from './names.ts';
import { PurgeDialog } from './PurgeDialog.tsx';
import { Form, Loading, Problem, Secret, When } from './parts.tsx';
import { useChanges, useRemote } from './remote.ts';
import { type Column, Table } from './Table.tsx';
import { hasToken, USER_ACTIONS, type UserAction } from './user-actions.ts';

const NOTHING = '–';

const TEMPLATE_COLUMN: Column<UserInfo> = { title: 'Template', cell: ({ template }) => template };
const COLUMNS: Column<UserInfo>[] = [
  {
    title: 'Sandbox',
    cell: ({ sandbox: { state, progress, cause, awakeUntil } }) => (
      <span class={`team-state ${state}`} title={progress ?? cause?.message}>
        {cause?.code === 'OUT_OF_MEMORY' ? 'out of memory' : state}
        {awakeUntil && ', kept awake'}
      </span>
    ),
  },
  {
    title: 'CPU',
    kind: 'number',
    // No memory means that it has not been measured yet.
    cell: ({ sandbox: { cpu = 0, memoryBytes } }) => (memoryBytes ? `${Math.round(cpu * 100)}%` : NOTHING),
  },
  {
    title: 'Memory',
    kind: 'number',
    cell: ({ sandbox: { memoryBytes } }) => (memoryBytes ? formatBytes(memoryBytes) : NOTHING),
  },
  {
    title: 'Disk',
    kind: 'number',
    cell: ({ sandbox: { disk } }) =>
      disk?.usedBytes === undefined ? (
        NOTHING
      ) : (
        <span class={`disk-${disk.state}`} title={disk.limitBytes ? `Of ${formatBytes(disk.limitBytes)}` : undefined}>
          {formatBytes(disk.usedBytes)}
          {disk.state === 'held' && ', held'}
        </span>
      ),
  },
  { title: 'Terminals', kind: 'number', cell: ({ terminals }) => terminals },
  {
    title: 'Last active',
    cell: ({ sandbox: { lastActiveAt } }) => (lastActiveAt ? <When at={lastActiveAt} /> : NOTHING),
  },
];

export function UsersView({ host: { api, me, events } }: { host: Host }) {
  const version = JSON.stringify([events.totals.value, events.diskRevision.value]);
  const remote = useRemote<{ users: UserInfo[] }>(api, 'api/admin/users', version);
  const { change, busy, problem } = useChanges(remote.reload);
  const [issued, setIssued] = useState<{ id: string; token: string }>();
  const [purging, setPurging] = useState<UserInfo>();
  const users = remote.value?.users;
  const holder = users?.find(({ id, removedAt }) => id === issued?.id && !removedAt);
  const nameOf = namesAmong(users ?? []);
  const pathOf = ({ id }: UserInfo) => `api/admin/users/${id}`;

  async function act(user: UserInfo, { verb, question, text, ofSelf, request, givesToken }: UserAction) {
    const asked = (user.id === me.id && ofSelf) || { title: `${question} ${nameOf(user)}?`, text };
    if (!(await confirm({ ...asked, action: verb }))) return;
    await change(user.id, async () => {
      if (request) await api.request(request[0], pathOf(user) + request[1]);
      if (givesToken && hasToken(user)) setIssued(await api.request('POST', `${pathOf(user)}/token`));
    });
  }

  function purge(user: UserInfo) {
    setPurging(undefined);
    void change(user.id, () => api.request('POST', `${pathOf(user)}/purge`));
  }

  const add = ({ name, admin }: Record<string, string | undefined>, form: HTMLFormElement) =>
    change('add', async () => {
      setIssued(await api.request('POST', 'api/admin/users', { body: { name, admin: !!admin } }));
      form.reset();
    });

  function describe(user: UserInfo) {
    const { id, name, issuer, admin, removedAt, createdAt } = user;
    const tags = [removedAt ? 'removed' : admin && 'admin', id === me.id && 'you'].filter(Boolean);
    return (
      <>
        <bdi title={issuer ?? undefined}>{name}</bdi>
        {tags.map((tag) => (
          <span key={tag} class="team-tag">
            {tag}
          </span>
        ))}
        {nameOf(user) !== name && (
          <p class="team-origin muted">
            {id}
            <br />
            Added <When at={createdAt} />, {issuer ? `through ${issuer}` : 'with a token'}
          </p>
        )}
      </>
    );
  }

  function actionsFor(user: UserInfo) {
    // Not `disabled`, which would drop the focus.
    const isBusy = busy.includes(user.id);
    const button = (verb: string, run: () => unknown) => (
      <Button key={verb} label={`${verb} ${nameOf(user)}`} aria-disabled={isBusy} onClick={() => isBusy || run()}>
        {verb}
      </Button>
    );
    return (
      <div class="team-actions">
        {USER_ACTIONS.filter(({ applies }) => applies(user, user.id === me.id)).map((action) =>
          button(action.verb, () => act(user, action)),
        )}
        {button('Purge', () => setPurging(user))}
      </div>
    );
  }

  return (
    <>
      {me.sandbox?.isolated ? (
        <Form onSubmit={add}>
          <label class="grow">
            Name of a new user
            <input
              name="name"
              required
              pattern=".*\S.*"
              maxLength={MAX_NAME_CHARS}
              autocomplete="off"
              autocapitalize="off"
            />
          </label>
          <label class="check">
            <input name="admin" type="checkbox" />
            Admin
          </label>
          <Button type="submit" icon="plus">
            Add user
          </Button>
        </Form>
      ) : (
        <p class="muted">
          The local sandbox isolates nothing, so it serves the owner alone. For a team, use Docker or Kubernetes.
        </p>
      )}
      {issued && holder && <Secret label={`Token for ${nameOf(holder)}`} value={issued.token} />}
      <Problem text={problem ?? remote.problem} />
      {!users && !remote.problem && <Loading />}
      {users && (
        <Table
          label="Users"
          columns={[
            { title: 'User', kind: 'lead', cell: describe },
            ...(users.some(({ template }) => template) ? [TEMPLATE_COLUMN] : []),
            ...COLUMNS,
            { title: 'Actions', kind: 'wide', cell: actionsFor },
          ]}
          items={users}
          keyOf={({ id }) => id}
        />
      )}
      <Button icon="refresh" onClick={remote.reload}>
        Refresh
      </Button>
      {purging && (
        <PurgeDialog
          user={purging}
          name={nameOf(purging)}
          isSelf={purging.id === me.id}
          onPurge={() => purge(purging)}
          onClose={() => setPurging(undefined)}
        />
      )}
    </>
  );
}
