// The caller's own devices, tokens and share links, and what they have spent through the gateway.
import { useState } from 'preact/hooks';
import { type CredentialInfo, MAX_NAME_CHARS, type UsageReport } from '../../client/protocol.ts';
import type { Host } from '../host.ts';
import { Button } from '../ui/Button.tsx';
import { confirm } from '../ui/confirm.tsx';
import { Dialog } from '../ui/Dialog.tsx';
import { deviceName } from './device-name.ts';
import { Form, Loading, Problem, Row, Rows, Secret, When } from './parts.tsx';
import { useChanges, useRemote } from './remote.ts';
import { ShareRow } from './ShareRow.tsx';

export function AccountDialog({ host: { api, me }, onClose }: { host: Host; onClose(): void }) {
  const remote = useRemote<{ credentials: CredentialInfo[] }>(api, 'api/credentials');
  const { value: report } = useRemote<UsageReport>(api, 'api/usage?days=1');
  const { change, problem } = useChanges(remote.reload);
  const [made, setMade] = useState<{ id: string; token: string }>();
  const all = remote.value?.credentials.toSorted((a, b) => b.createdAt - a.createdAt) ?? [];
  const ofKind = (wanted: CredentialInfo['kind']) => all.filter(({ kind }) => kind === wanted);

  const create = (label: string | undefined, form: HTMLFormElement) =>
    change('create', async () => {
      setMade(await api.request('POST', 'api/tokens', { body: { label } }));
      form.reset();
    });

  const revoke = ({ id, kind, label, current }: CredentialInfo) =>
    change(id, async () => {
      const text = 'It stops working at once, with the devices that signed in with it and all that they made.';
      if (kind === 'token' && !(await confirm({ title: `Revoke ${label}?`, text, action: 'Revoke' }))) return;
      await api.request('DELETE', `api/credentials/${id}`);
      if (current) location.reload();
    });

  function row(credential: CredentialInfo) {
    const { id, kind, label, current, createdAt, lastUsedAt } = credential;
    const [name, made, verb] =
      kind === 'device' ? [deviceName(label), 'Signed in', 'Sign out'] : [label, 'Made', 'Revoke'];
    const used = lastUsedAt ? (
      <>
        used <When at={lastUsedAt} />
      </>
    ) : (
      'never used'
    );
    const detail = (
      <>
        {made} <When at={createdAt} /> · {current ? <strong>this device</strong> : used}
      </>
    );
    return (
      <Row key={id} name={name} detail={detail}>
        <Button variant="danger" label={`${verb} ${current ? 'this device' : name}`} onClick={() => revoke(credential)}>
          {verb}
        </Button>
      </Row>
    );
  }

  return (
    <Dialog title="Account" onClose={onClose}>
      <p class="muted">
        Signed in as{' '}
        <strong>
          <bdi>{me.name}</bdi>
        </strong>
        {me.role === 'admin' && ', an admin'}.
      </p>
      {report?.enabled && (
        <p>
          Claude used {(report.usage[0]?.countedTokens ?? 0).toLocaleString()} tokens today
          {report.dailyTokens !== null && `, of your ${report.dailyTokens.toLocaleString()}`}.
        </p>
      )}
      <Problem text={problem ?? remote.problem} />
      {!remote.value && !remote.problem && <Loading />}
      {remote.value && (
        <>
          <Rows title="Devices" empty="No device holds a sign-in of its own.">
            {ofKind('device').map(row)}
          </Rows>
          <Rows title="Tokens" empty="A token signs in a script, or another device.">
            {ofKind('token').map(row)}
          </Rows>
          <Form onSubmit={({ label }, form) => create(label, form)}>
            <label class="grow">
              What a new token is for
              <input name="label" required pattern=".*\S.*" maxLength={MAX_NAME_CHARS} autocomplete="off" />
            </label>
            <Button type="submit" icon="plus">
              Make token
            </Button>
          </Form>
          {made && all.some(({ id }) => id === made.id) && <Secret label="New token" value={made.token} />}
          <Rows title="Share links" empty="No terminal is shared.">
            {ofKind('share').map((link) => (
              <ShareRow key={link.id} link={link} onRevoke={() => revoke(link)} />
            ))}
          </Rows>
        </>
      )}
    </Dialog>
  );
}
