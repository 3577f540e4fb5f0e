// The public half of the sandbox's ssh key, and the way to make one.
import { useEffect, useState } from 'preact/hooks';
import type { SshKey } from '../../client/protocol.ts';
import type { Host } from '../host.ts';
import { Problem } from '../team/parts.tsx';
import { useChanges } from '../team/remote.ts';
import { Button } from '../ui/Button.tsx';
import { copyOnGesture } from '../ui/copy.ts';

export function SshKeySection({ host: { api, me, events }, changedAt }: { host: Host; changedAt: number }) {
  const [key, setKey] = useState<SshKey>();
  const [copied, setCopied] = useState<string>();
  const { change, busy, problem } = useChanges();
  const ask = (method: 'GET' | 'POST') =>
    change(method, async () => {
      const answer = await api.request<SshKey>(method, 'api/ssh-key');
      setKey((known) => (known?.publicKey && !answer.publicKey ? known : answer));
    });
  // Looking would start a stopped sandbox. On the host, it would read the person's own ~/.ssh unasked.
  const mayLook = events.sandbox.value?.state === 'running' && (me.sandbox?.isolated || !!key);
  useEffect(() => void (mayLook && !key?.publicKey && ask('GET')), [mayLook, changedAt]);
  const publicKey = key?.publicKey;

  return (
    <section class="team-section" aria-label="SSH key">
      <h3>SSH key</h3>
      {publicKey ? (
        <div class="team-form">
          <label class="grow">
            Public key
            <input class="settings-code" readOnly value={publicKey} onFocus={(event) => event.currentTarget.select()} />
          </label>
          <Button
            icon={copied === publicKey ? 'check' : 'copy'}
            onClick={() => {
              copyOnGesture(publicKey);
              setCopied(publicKey);
            }}
          >
            {copied === publicKey ? 'Copied' : 'Copy'}
          </Button>
          <p class="muted">
            Add it to GitHub, GitLab or another server. The private half stays in <code>{key.path}</code>.
          </p>
        </div>
      ) : (
        <div class="settings-offer">
          <p class="muted">For git and ssh from your sandbox to other machines.</p>
          {busy.length > 0 && <span class="spinner" role="img" aria-label="Working" />}
          {key || mayLook ? (
            <Button icon="plus" onClick={() => ask('POST')}>
              Make a key
            </Button>
          ) : (
            <Button onClick={() => ask('GET')}>Show my key</Button>
          )}
        </div>
      )}
      <Problem text={problem} />
    </section>
  );
}
