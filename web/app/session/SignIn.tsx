// What shows in place of the terminals: the sign-in form, or that the server is away.
import './sign-in.css';
import type { ComponentChildren } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { SignInMethods } from '../../client/protocol.ts';
import { Button } from '../ui/Button.tsx';
import { cookieApi, signIn } from './session.ts';

export function Card({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <main class="sign-in">
      <img src="icon.svg" alt="" width={44} height={44} />
      <h1>{title}</h1>
      {children}
    </main>
  );
}

export function Unreachable({ message }: { message: string }) {
  return (
    <Card title="Waiting for the server">
      <p class="muted" role="status">
        {message} Trying again…
      </p>
    </Card>
  );
}

export function SignIn({ message }: { message?: string }) {
  const [problem, setProblem] = useState(message);
  const [isBusy, setBusy] = useState(false);
  const [methods, setMethods] = useState<SignInMethods>();
  const field = useRef<HTMLInputElement>(null);
  useEffect(() => {
    field.current?.focus();
    cookieApi.request<SignInMethods>('GET', 'api/sign-in').then(setMethods, (error) => setProblem(error.message));
  }, []);

  const submit = (event: Event) => {
    event.preventDefault();
    setBusy(true);
    signIn(field.current?.value ?? '').catch((error) => {
      setProblem(error.message);
      setBusy(false);
      field.current?.select();
    });
  };

  return (
    <Card title="Sign in to Sandterm">
      {problem && (
        <p class="error" role="alert">
          {problem}
        </p>
      )}
      {methods?.oidc && (
        <a class="button primary" href={cookieApi.url('auth/oidc/start')}>
          Sign in with your organisation
        </a>
      )}
      <form onSubmit={submit}>
        <label for="token">Key or token</label>
        <input id="token" ref={field} type="password" autocomplete="current-password" required />
        <Button type="submit" variant={methods?.oidc ? 'plain' : 'primary'} disabled={isBusy}>
          Sign in
        </Button>
      </form>
      <p class="muted">
        Paste the token that you were given. If this is your server, <code>sandterm pair</code> prints your link.
      </p>
    </Card>
  );
}
