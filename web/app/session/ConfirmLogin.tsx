// The page's half of `sandterm login`. The code is typed, never linked, so that no link can get itself confirmed.
import { signal } from '@preact/signals';
import { useState } from 'preact/hooks';
import { Button } from '../ui/Button.tsx';
import { Card } from './SignIn.tsx';
import type { SignedIn } from './session.ts';

/** In the window's storage, so that it survives a reload and the way through an identity provider. */
const KEY = `sandterm:${location.pathname}:login`;
if (location.hash === '#login') sessionStorage.setItem(KEY, '1');
export const isLoginAsked = signal(sessionStorage.getItem(KEY) !== null);

function close(): void {
  sessionStorage.removeItem(KEY);
  isLoginAsked.value = false;
}

export function ConfirmLogin({ session: { api, me } }: { session: SignedIn }) {
  const [code, setCode] = useState('');
  const [problem, setProblem] = useState<string>();
  const [isBusy, setBusy] = useState(false);
  const [confirmed, setConfirmed] = useState<string>();

  async function submit(event: Event): Promise<void> {
    event.preventDefault();
    setBusy(true);
    try {
      setConfirmed((await api.request<{ label: string }>('POST', 'api/logins/confirm', { body: { code } })).label);
      sessionStorage.removeItem(KEY);
    } catch (error) {
      setProblem((error as Error).message);
    }
    setBusy(false);
  }

  if (confirmed) {
    return (
      <Card title="Your terminal is signed in">
        <p class="muted" role="status">
          You can close this tab. The token is listed in your account as “{confirmed}”, where you can revoke it.
        </p>
        <Button onClick={close}>Open Sandterm</Button>
      </Card>
    );
  }
  return (
    <Card title="Sign in your terminal">
      <p class="muted">
        Enter the code that <code>sandterm login</code> printed on your own machine. That machine can then act as{' '}
        {me.name}. Never enter a code that someone sent you.
      </p>
      {problem && (
        <p class="error" role="alert">
          {problem}
        </p>
      )}
      <form onSubmit={submit}>
        <label for="code">Code</label>
        <input
          id="code"
          ref={focus}
          value={code}
          onInput={({ currentTarget }) => setCode(currentTarget.value)}
          placeholder="XXXX-XXXX"
          autocomplete="off"
          autocapitalize="characters"
          spellcheck={false}
          maxLength={20}
          required
        />
        <Button type="submit" variant="primary" disabled={isBusy}>
          Confirm
        </Button>
        <Button onClick={close}>Cancel</Button>
      </form>
    </Card>
  );
}

const focus = (field: HTMLInputElement | null) => field?.focus();
