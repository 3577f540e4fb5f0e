// Links to one terminal, and who is watching it.
import { useEffect, useState } from 'preact/hooks';
import { type CredentialInfo, MAX_NAME_CHARS, MAX_SHARE_SECONDS, type Share } from '../../client/protocol.ts';
import type { Host } from '../host.ts';
import { Button } from '../ui/Button.tsx';
import { Dialog } from '../ui/Dialog.tsx';
import { Form, Problem, Row, Rows, Secret } from './parts.tsx';
import { useChanges, useRemote } from './remote.ts';
import { ShareRow } from './ShareRow.tsx';

/** A link must have expired by the server's clock too, to leave the list. */
const CLOCK_SLACK_MS = 2000;
export const DEFAULT_SECONDS = 3600;
export const LIFETIMES = {
  '15 minutes': 900,
  '1 hour': DEFAULT_SECONDS,
  '8 hours': 28_800,
  '1 day': 86_400,
  '7 days': MAX_SHARE_SECONDS,
};

const isLoopback = (url: string) => /^(localhost|\[::1\]|127(\.\d+){3})$/.test(new URL(url).hostname);

export function ShareDialog({
  host: { api, events },
  terminalId,
  onClose,
}: {
  host: Host;
  terminalId: string;
  onClose(): void;
}) {
  const path = `api/terminals/${encodeURIComponent(terminalId)}`;
  const terminal = events.terminals.value?.find(({ id }) => id === terminalId);
  const guests = terminal?.viewers.filter(({ guest }) => guest) ?? [];
  const credentials = useRemote<{ credentials: CredentialInfo[] }>(api, 'api/credentials', guests.length);
  const { change, problem } = useChanges(credentials.reload);
  const [writable, setWritable] = useState(false);
  const [seconds, setSeconds] = useState(DEFAULT_SECONDS);
  const [made, setMade] = useState<Share>();
  const links = credentials.value?.credentials.filter((each) => each.terminalId === terminalId) ?? [];
  const firstExpiry = Math.min(...links.map(({ expiresAt }) => expiresAt ?? Number.POSITIVE_INFINITY));
  useEffect(() => {
    if (!Number.isFinite(firstExpiry)) return;
    const timer = setTimeout(credentials.reload, firstExpiry - Date.now() + CLOCK_SLACK_MS);
    return () => clearTimeout(timer);
  }, [firstExpiry]);

  const create = (label: string | undefined, form: HTMLFormElement) =>
    change('create', async () => {
      const body = { label: label?.trim() || undefined, writable, expiresInSeconds: seconds };
      setMade(await api.request<Share>('POST', `${path}/shares`, { body }));
      (form.elements.namedItem('label') as HTMLInputElement).value = '';
      setWritable(false);
    });
  const revoke = (id: string) => change(id, () => api.request('DELETE', `api/credentials/${id}`));

  return (
    <Dialog title="Share this terminal" onClose={onClose}>
      <p class="muted">Anyone with the link sees this terminal and its scrollback, without signing in.</p>
      <Form onSubmit={({ label }, form) => create(label, form)}>
        <label class="grow">
          Who it is for
          <input name="label" placeholder="Optional" maxLength={MAX_NAME_CHARS} autocomplete="off" autofocus />
        </label>
        <label>
          Expires after
          <select value={seconds} onChange={({ currentTarget }) => setSeconds(Number(currentTarget.value))}>
            {Object.entries(LIFETIMES).map(([name, value]) => (
              <option key={name} value={value}>
                {name}
              </option>
            ))}
          </select>
        </label>
        <div class="team-line">
          <label class="check">
            <input
              type="checkbox"
              checked={writable}
              onChange={({ currentTarget }) => setWritable(currentTarget.checked)}
            />
            Let them type
          </label>
          <Button type="submit" variant="primary" icon="link">
            Create link
          </Button>
        </div>
      </Form>
      {writable && (
        <p class="team-warning" role="status">
          Whoever can type can run any command in your sandbox, and so reach all your files.
        </p>
      )}
      <Problem text={problem ?? events.problem.value ?? credentials.problem} />
      {made && links.some(({ id }) => id === made.id) && (
        <>
          <Secret label="New link" value={made.url} />
          {isLoopback(made.url) && (
            <p class="team-warning">
              This address works only on this machine. For others, start the server with <code>--public-url</code>.
            </p>
          )}
        </>
      )}
      <Rows title="Links" empty="No link is open.">
        {links
          .toSorted((a, b) => b.createdAt - a.createdAt)
          .map((link) => (
            <ShareRow key={link.id} link={link} onRevoke={() => revoke(link.id)} />
          ))}
      </Rows>
      <div aria-live="polite">
        <Rows title="Watching now" empty="Nobody else is watching.">
          {guests.map(({ name, readOnly, address }, index) => (
            <Row key={index} name={name} detail={`${readOnly ? 'View only' : 'Can type'} · from ${address}`} />
          ))}
        </Rows>
      </div>
    </Dialog>
  );
}
