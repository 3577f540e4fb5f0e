// For an admin: who was refused what, and the rules of the allow-list.
import type { AdminEgress } from '../../client/protocol.ts';
import type { Host } from '../host.ts';
import { useNames } from '../team/names.ts';
import { Form, Loading, Problem, Row, Rows, When } from '../team/parts.tsx';
import { useChanges, useRemote } from '../team/remote.ts';
import { Button } from '../ui/Button.tsx';
import { keyOf, ruleFor } from './names.ts';
import { RefusalRow } from './RefusalRow.tsx';
import { useSteadyOrder } from './steady.ts';

export function NetworkView({ host: { api, events } }: { host: Host }) {
  const { value, problem, reload } = useRemote<AdminEgress>(api, 'api/admin/egress', events.egressRevision.value);
  const changes = useChanges(reload);
  const nameOf = useNames(api, []);
  const refused = useSteadyOrder(value?.refused ?? [], (refusal) => `${refusal.userId} ${keyOf(refusal)}`);
  if (!value) return problem ? <Problem text={problem} /> : <Loading />;

  const everyone = value.templates.length ? 'everyone whose template has no rules of its own' : 'everyone';
  const post = (allow = '', userId?: string) => api.request('POST', 'api/admin/egress', { body: { allow, userId } });
  const action = (label: string, run: () => Promise<unknown>) => (
    // The row goes at the first click, and the second of a double click would fall on the next one.
    <Button onClick={({ detail }) => detail < 2 && changes.change('rules', run)}>{label}</Button>
  );
  return (
    <div class="network">
      <Form onSubmit={({ allow }, form) => changes.change('add', () => post(allow).then(() => form.reset()))}>
        <label class="grow">
          Host
          <input name="allow" required placeholder="*.example.com" autocapitalize="none" spellcheck={false} />
        </label>
        <Button type="submit" variant="primary">
          Add for everyone
        </Button>
      </Form>
      <Problem text={changes.problem ?? problem} />
      <Rows title="Refused" empty="Nothing was refused.">
        {refused.map((refusal) => (
          <RefusalRow
            key={`${refusal.userId} ${keyOf(refusal)}`}
            refusal={refusal}
            who={nameOf({ id: refusal.userId, name: refusal.name })}
          >
            {action('Allow for this user', () => post(ruleFor(refusal), refusal.userId))}
            {action('Allow for everyone', () => post(ruleFor(refusal)))}
          </RefusalRow>
        ))}
      </Rows>
      <Rows title="Allowed" empty="No host is allowed yet.">
        {[
          ...value.rules.map(({ id, allow, userId, name, createdAt }) => (
            <Row
              key={id}
              name={allow}
              detail={
                <>
                  For <bdi>{userId ? nameOf({ id: userId, name: name ?? userId }) : 'everyone'}</bdi>, added{' '}
                  <When at={createdAt} />.
                </>
              }
            >
              {action('Remove', () => api.request('DELETE', `api/admin/egress/${id}`))}
            </Row>
          )),
          ...value.configured.map((rule) => (
            <Row key={rule} name={rule} detail={`For ${everyone}, in the config file.`} />
          )),
          ...value.templates.flatMap(({ name, allow }) =>
            allow.map((rule) => (
              <Row key={`${name} ${rule}`} name={rule} detail={`For the template ${name}, in the config file.`} />
            )),
          ),
        ]}
      </Rows>
    </div>
  );
}
