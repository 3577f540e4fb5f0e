// The user's secrets, by name. A value goes to the server and never comes back.

import { useRef, useState } from 'preact/hooks';
import { MAX_SECRET_NAME_CHARS, type SecretInfo } from '../../client/protocol.ts';
import type { Host } from '../host.ts';
import { Form, Problem, Row, When } from '../team/parts.tsx';
import { useChanges } from '../team/remote.ts';
import { Button } from '../ui/Button.tsx';
import { confirm } from '../ui/confirm.tsx';
import { VERBATIM } from '../ui/verbatim.ts';

const pathOf = (name: string) => `api/secrets/${encodeURIComponent(name)}`;

/** A token that was copied with its line break would be refused where it is used. A PEM file needs its last one. */
const withoutStrayBreak = (value: string) => value.replace(/^([^\n]*)\n+$/, '$1');

export function SecretsSection({ host: { api }, secrets }: { host: Host; secrets: SecretInfo[] }) {
  const { change, problem } = useChanges();
  const [name, setName] = useState('');
  const [news, setNews] = useState('');
  const valueField = useRef<HTMLTextAreaElement>(null);
  const typedName = name.trim();

  const save = (value: string, form: HTMLFormElement) =>
    change('save', async () => {
      setNews('');
      await api.request('PUT', pathOf(typedName), { body: { value: withoutStrayBreak(value) } });
      form.reset();
      setName('');
      setNews(`Saved. Open a new terminal to use ${typedName}.`);
    });

  const remove = (name: string) =>
    change(`delete ${name}`, async () => {
      const text = 'Terminals that are open keep it until they end.';
      if (!(await confirm({ title: `Delete ${name}?`, text, action: 'Delete' }))) return;
      setNews('');
      await api.request('DELETE', pathOf(name));
    });

  function edit(name: string) {
    setName(name);
    valueField.current?.focus();
  }

  return (
    <section class="team-section" aria-label="Secrets">
      <h3>Secrets</h3>
      <p class="muted">
        Variables for your programs, such as <code>GH_TOKEN</code>. A change applies to new terminals, and to a chat's
        next message.
      </p>
      {secrets.length > 0 && (
        <ul class="team-rows">
          {secrets.map(({ name, updatedAt, problem }) => (
            <Row
              key={name}
              name={name}
              detail={
                problem ? (
                  <span class="error">{problem.message}</span>
                ) : (
                  <>
                    Set <When at={updatedAt} />
                  </>
                )
              }
            >
              <span class="settings-actions">
                <Button icon="edit" label={`Replace ${name}`} onClick={() => edit(name)} />
                <Button icon="trash" label={`Delete ${name}`} onClick={() => remove(name)} />
              </span>
            </Row>
          ))}
        </ul>
      )}
      <Form onSubmit={({ value = '' }, form) => save(value, form)}>
        <label class="whole">
          Name
          <input
            {...VERBATIM}
            class="settings-code"
            value={name}
            onInput={({ currentTarget }) => setName(currentTarget.value)}
            required
            pattern="\s*[A-Za-z_]\w*\s*"
            title="Letters, digits and _, with no digit first"
            maxLength={MAX_SECRET_NAME_CHARS}
          />
        </label>
        <label class="whole">
          Value
          <textarea {...VERBATIM} class="settings-code" ref={valueField} name="value" rows={2} required />
        </label>
        <p class="muted">
          It is not shown here again. Whoever can type in your terminal can print it, a chat's agent too.
        </p>
        <Problem text={problem} />
        <div class="settings-actions">
          <Button type="submit">
            {secrets.some((secret) => secret.name === typedName) ? 'Replace secret' : 'Add secret'}
          </Button>
          <span class="muted" role="status">
            {news}
          </span>
        </div>
      </Form>
    </section>
  );
}
