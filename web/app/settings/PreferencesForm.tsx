// The git name and email, the time zone and the dotfiles repository.

import { useId, useLayoutEffect, useState } from 'preact/hooks';
import { MAX_NAME_CHARS, MAX_REPOSITORY_CHARS, type UserSettings } from '../../client/protocol.ts';
import type { Host } from '../host.ts';
import { Form, Problem } from '../team/parts.tsx';
import { useChanges } from '../team/remote.ts';
import { Button } from '../ui/Button.tsx';
import { VERBATIM } from '../ui/verbatim.ts';

type Field = Exclude<keyof UserSettings, 'defaults'>;
type Edits = Partial<Record<Field, string>>;

export function PreferencesForm({ host: { api }, settings }: { host: Host; settings: UserSettings }) {
  // The answer to a save comes before the event, and is shown until then.
  const [saved, setSaved] = useState(settings);
  useLayoutEffect(() => setSaved(settings), [settings]);
  // Only edited fields are sent, and only the others follow a change from another device.
  const [edits, setEdits] = useState<Edits>({});
  const [hasSaved, setHasSaved] = useState(false);
  const { change, problem } = useChanges();
  const zonesId = useId();
  const { defaults } = saved;

  const bind = (name: Field, fallback?: string | null) => ({
    value: edits[name] ?? saved[name] ?? fallback ?? '',
    onInput({ currentTarget: { value } }: { currentTarget: HTMLInputElement }) {
      setHasSaved(false);
      setEdits((earlier) => ({ ...earlier, [name]: value }));
    },
  });

  const save = () =>
    change('save', async () => {
      setSaved(await api.request<UserSettings>('PATCH', 'api/settings', { body: edits }));
      const typedMeanwhile = ([name, value]: [string, string]) => value !== edits[name as Field];
      setEdits((now) => Object.fromEntries(Object.entries(now).filter(typedMeanwhile)));
      setHasSaved(true);
    });

  return (
    <Form onSubmit={save}>
      <label class="grow">
        Git name
        <input {...bind('gitName', defaults.gitName)} maxLength={MAX_NAME_CHARS} autocomplete="name" autofocus />
      </label>
      <label class="grow">
        Git email
        <input {...bind('gitEmail', defaults.gitEmail)} {...VERBATIM} maxLength={MAX_NAME_CHARS} inputMode="email" />
      </label>
      <p class="muted">For your commits. Your own git config comes first.</p>
      <label class="whole">
        Time zone
        <input
          {...bind('timeZone')}
          {...VERBATIM}
          list={zonesId}
          placeholder={defaults.timeZone ? `Automatic: ${defaults.timeZone}` : 'Automatic'}
        />
      </label>
      <datalist id={zonesId}>
        {[...new Set(['UTC', ...Intl.supportedValuesOf('timeZone')])].map((zone) => (
          <option key={zone} value={zone} />
        ))}
      </datalist>
      <p class="muted">A change applies to new terminals.</p>
      <label class="whole">
        Dotfiles repository
        <input
          {...bind('dotfiles')}
          {...VERBATIM}
          maxLength={MAX_REPOSITORY_CHARS}
          inputMode="url"
          placeholder="https://github.com/you/dotfiles"
        />
      </label>
      <Problem text={problem} />
      <div class="settings-actions">
        <Button type="submit" variant={Object.keys(edits).length ? 'primary' : 'plain'}>
          Save
        </Button>
        <span class="muted" role="status">
          {hasSaved && 'Saved.'}
        </span>
      </div>
    </Form>
  );
}
