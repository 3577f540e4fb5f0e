// Every port that is listened on, and the links that share them.
import { useState } from 'preact/hooks';
import { MAX_NAME_CHARS, type PreviewShare } from '../../client/protocol.ts';
import type { Host } from '../host.ts';
import { isNarrow } from '../preferences.ts';
import { Form, Problem, Row, Rows, Secret, When } from '../team/parts.tsx';
import { useChanges, useRemote } from '../team/remote.ts';
import { DEFAULT_SECONDS, LIFETIMES } from '../team/ShareDialog.tsx';
import { Button } from '../ui/Button.tsx';
import { Dialog } from '../ui/Dialog.tsx';
import { openBeside, openInTab } from './open.ts';

const SHARES = 'api/previews/shares';

export function PortsDialog({ host, onClose }: { host: Host; onClose(): void }) {
  const { api, events } = host;
  const ports = events.ports.value ?? [];
  const remote = useRemote<{ shares: PreviewShare[] }>(api, SHARES);
  const { change, problem } = useChanges(remote.reload);
  const [made, setMade] = useState<PreviewShare & { url: string }>();
  const shares = remote.value?.shares ?? [];

  const create = ({ port, label, seconds }: Record<string, string | undefined>) =>
    change('create', async () => {
      const body = { port: Number(port), label: label?.trim() || undefined, expiresInSeconds: Number(seconds) };
      setMade(await api.request('POST', SHARES, { body }));
    });
  const revoke = (id: string) => change(id, () => api.request('DELETE', `${SHARES}/${id}`));
  const showBeside = (port: number) => {
    openBeside(port);
    onClose();
  };

  return (
    <Dialog title="Previews" onClose={onClose}>
      <Rows title="Ports" empty="Start a server in a terminal, and its port appears here.">
        {ports.map(({ port, command }) => (
          <Row key={port} name={`${port}`} detail={<bdi>{command}</bdi>}>
            {!isNarrow.value && (
              <Button
                class="port-beside"
                icon="columns"
                label={`Open ${port} beside the terminal`}
                onClick={() => showBeside(port)}
              >
                Beside
              </Button>
            )}
            <Button icon="external" label={`Open ${port} in a new tab`} onClick={() => openInTab(host, port)}>
              New tab
            </Button>
          </Row>
        ))}
      </Rows>
      <Rows title="Share links" empty="Only you can open your previews. Anyone with a link can use that one app.">
        {shares.map(({ id, port, label, expiresAt }) => (
          <Row key={id} name={label} detail={[`Port ${port} · expires `, <When key={id} at={expiresAt} />]}>
            <Button variant="danger" label={`Revoke ${label}`} onClick={() => revoke(id)}>
              Revoke
            </Button>
          </Row>
        ))}
      </Rows>
      {ports.length > 0 && (
        <Form onSubmit={create}>
          <label>
            Port
            <select name="port">
              {ports.map(({ port }) => (
                <option key={port}>{port}</option>
              ))}
            </select>
          </label>
          <label class="grow">
            Who it is for
            <input name="label" placeholder="Optional" maxLength={MAX_NAME_CHARS} autocomplete="off" />
          </label>
          <label>
            Expires after
            <select name="seconds">
              {Object.entries(LIFETIMES).map(([name, value]) => (
                <option key={name} value={value} {...{ defaultSelected: value === DEFAULT_SECONDS }}>
                  {name}
                </option>
              ))}
            </select>
          </label>
          <Button type="submit" variant="primary" icon="link">
            Create link
          </Button>
        </Form>
      )}
      <Problem text={problem ?? events.problem.value ?? remote.problem} />
      {made && shares.some(({ id }) => id === made.id) && (
        <>
          <Secret label="New link" value={made.url} />
          {new URL(made.url).hostname.endsWith('.localhost') && (
            <p class="team-warning">
              This address works only on this machine. For others, set <code>previews.url</code>.
            </p>
          )}
        </>
      )}
    </Dialog>
  );
}
