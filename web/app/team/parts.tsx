// Small pieces that the share, account and admin dialogs have in common.
import type { ComponentChildren } from 'preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { Button } from '../ui/Button.tsx';
import { copyOnGesture } from '../ui/copy.ts';
import './team.css';

const UNITS = [
  ['day', 86_400_000],
  ['hour', 3_600_000],
  ['minute', 60_000],
] as const;
const REDRAW_MS = 15_000;
const relative = new Intl.RelativeTimeFormat('en');

/** Such as "5 minutes ago" or "in 2 days", with the exact time as a tooltip. */
export function When({ at }: { at: number }) {
  const [, redraw] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => redraw(Date.now()), REDRAW_MS);
    return () => clearInterval(timer);
  }, []);
  const ms = at - Date.now();
  // A link of one hour should not read "in 59 minutes" or "in 60 minutes" when it is new.
  const [unit, size] = UNITS.find(([, size]) => Math.abs(ms) >= size * 0.98) ?? [];
  const soon = ms > 5000 ? 'in under a minute' : 'just now';
  return (
    <time title={new Date(at).toLocaleString()}>{unit ? relative.format(Math.round(ms / size), unit) : soon}</time>
  );
}

export function Problem({ text }: { text?: string }) {
  return text ? (
    <p class="team-problem error" role="alert">
      {text}
    </p>
  ) : null;
}

export const Loading = () => <div class="spinner team-loading" role="status" aria-label="Loading" />;

/** `onSubmit` gets the form's fields by name. */
export function Form({
  onSubmit,
  children,
}: {
  onSubmit(fields: Record<string, string | undefined>, form: HTMLFormElement): void;
  children: ComponentChildren;
}) {
  return (
    <form
      class="team-form"
      onSubmit={(event) => {
        event.preventDefault();
        onSubmit(Object.fromEntries(new FormData(event.currentTarget)) as Record<string, string>, event.currentTarget);
      }}
    >
      {children}
    </form>
  );
}

/** A token or a link, which the server keeps only a hash of. It takes the focus, selected. */
export function Secret({ label, value }: { label: string; value: string }) {
  const field = useRef<HTMLInputElement>(null);
  const [copied, setCopied] = useState<string>();
  useLayoutEffect(() => field.current?.focus(), [value]);
  function copy() {
    copyOnGesture(value);
    setCopied(value);
  }
  return (
    <div class="team-secret">
      <label>
        {label}
        <input ref={field} readOnly value={value} onFocus={({ currentTarget }) => currentTarget.select()} />
      </label>
      <Button icon={copied === value ? 'check' : 'copy'} onClick={copy}>
        {copied === value ? 'Copied' : 'Copy'}
      </Button>
      <p class="muted">Copy it now. It is not shown again.</p>
    </div>
  );
}

/** A heading and its rows, or a sentence if there are none. */
export function Rows({ title, empty, children }: { title: string; empty: string; children: ComponentChildren[] }) {
  return (
    <section class="team-section" aria-label={title}>
      <h3>{title}</h3>
      {children.length ? <ul class="team-rows">{children}</ul> : <p class="muted">{empty}</p>}
    </section>
  );
}

export function Row({
  name,
  detail,
  children,
}: {
  name: string;
  detail: ComponentChildren;
  children?: ComponentChildren;
}) {
  return (
    <li>
      <div>
        <bdi>{name}</bdi>
        <p class="muted">{detail}</p>
      </div>
      {children}
    </li>
  );
}
