// Every user with their sandbox, and what an admin can do to them.
import { useState } from 'preact/hooks';
import { MAX_NAME_CHARS, OWNER_ID, type UserInfo } from '../../client/protocol.ts';
import { formatBytes } from '../files/format.ts';
import type { Host } from '../host.ts';
import { Button } from '../ui/Button.tsx';
import { confirm } from '../ui/confirm.tsx';
import { PurgeDialog } from './PurgeDialog.tsx';
import { Form, Loading, Problem, Secret, When } from './parts.tsx';
import { useChanges, useRemote } from './remote.ts';
import { type Column, Table } from './Table.tsx';

const REFRESH_MS = 2000;
const NOTHING = '–';

const ACTIONS = [
  {
    verb: 'Stop',
    question: 'Stop the sandbox of',
    text: 'Their running programs end. Files are kept, and it starts again when they next use it.',
    request: ['POST', '/stop'],
    applies: ({ sandbox }: UserInfo) => sandbox.state !== 'stopped',
  },
  {
    verb: 'Rebuild',
    question: 'Rebuild the sandbox of',
    text: 'Their running programs end, and it starts anew from the current image and settings. Their home and workspace are kept.',
    request: ['POST', '/rebuild'],
    applies: ({ removedAt }: UserInfo) => !removedAt,
  },
  {
    verb: 'Remove',
    question: 'Remove',
    text: 'They are signed out everywhere and their programs end. Their files stay until you purge them.',
    request: ['DELETE', ''],
    applies: ({ id, removedAt }: UserInfo) => !removedAt && id !== OWNER_ID,
  },
] as const;

const COLUMNS: Column<UserInfo>[] = [
  {
    title: 'User',
    kind: 'lead',
    cell: ({ name, issuer, admin, removedAt }) => (
      <>
        <bdi title={issuer ?? undefined}>{name}</bdi>{' '}
        {(removedAt || admin) && <span class="team-tag">{removedAt ? 'removed' : 'admin'}</span>}
      </>
    ),
  },
  {
    title: 'Sandbox',
    cell: ({ sandbox: { state, progress, cause } }) => (
      <span class={`team-state ${state}`} title={progress ?? cause?.message}>
        {cause?.code === 'OUT_OF_MEMORY' ? 'out of memory' : state}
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
  { title: 'Terminals', kind: 'number', cell: ({ terminals }) => terminals },
  {
    title: 'Last active',
    cell: ({ sandbox: { lastActiveAt } }) => (lastActiveAt ? <When at={lastActiveAt} /> : NOTHING),
  },
];

export function UsersView({ host: { api, me } }: { host: Host }) {
  const remote = useRemote<{ users: UserInfo[] }>(api, 'api/admin/users', REFRESH_MS);
  const { change, busy, problem } = useChanges(remote.reload);
  const [added, setAdded] = useState<{ id: string; token: string }>();
  const [purging, setPurging] = useState<UserInfo>();
  const users = remote.value?.users;
  const newcomer = users?.find(({ id, removedAt }) => id === added?.id && !removedAt);

  const send = ({ id }: UserInfo, method: string, path: string) =>
    change(id, () => api.request(method, `api/admin/users/${id}${path}`));

  async function act(user: UserInfo, { verb, question, text, request: [method, path] }: (typeof ACTIONS)[number]) {
    if (await confirm({ title: `${question} ${user.name}?`, text, action: verb })) await send(user, method, path);
  }

  function purge(user: UserInfo) {
    setPurging(undefined);
    void send(user, 'POST', '/purge');
  }

  const add = ({ name, admin }: Record<string, string | undefined>, form: HTMLFormElement) =>
    change('add', async () => {
      setAdded(await api.request('POST', 'api/admin/users', { body: { name, admin: !!admin } }));
      form.reset();
    });

  function actionsFor(user: UserInfo) {
    // Not `disabled`, which would drop the focus.
    const isBusy = busy.includes(user.id);
    const button = (verb: string, run: () => unknown) => (
      <Button key={verb} label={`${verb} ${user.name}`} aria-disabled={isBusy} onClick={() => isBusy || run()}>
        {verb}
      </Button>
    );
    return (
      <div class="team-actions">
        {ACTIONS.filter(({ applies }) => applies(user)).map((action) => button(action.verb, () => act(user, action)))}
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
      {added && newcomer && <Secret label={`Token for ${newcomer.name}`} value={added.token} />}
      <Problem text={problem ?? remote.problem} />
      {!users && !remote.problem && <Loading />}
      {users && (
        <Table
          label="Users"
          columns={[...COLUMNS, { title: 'Actions', kind: 'wide', cell: actionsFor }]}
          items={users}
          keyOf={({ id }) => id}
        />
      )}
      {purging && <PurgeDialog user={purging} onPurge={() => purge(purging)} onClose={() => setPurging(undefined)} />}
    </>
  );
}
