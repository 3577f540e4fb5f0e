// The allow-list: what a user may reach and was refused, and an admin's changes to it.
import type { AddressInfo } from 'node:net';
import { IdParamsSchema } from '../protocol/api.ts';
import {
  AdminEgressSchema,
  type EgressRule,
  EgressRuleSchema,
  EgressSchema,
  NewEgressRuleSchema,
} from '../protocol/egress.ts';
import type { Services } from '../services.ts';
import { type App, allow } from './types.ts';

const about = ({ allow: rule, userId, name }: EgressRule) => ({ rule, user: name ?? 'everyone', userId });

export function egressRoutes(app: App, { egress, users, audit }: Services): void {
  const config = allow('admin');
  app.server.on('listening', () => egress.ownPorts.push((app.server.address() as AddressInfo).port));

  app.get(
    '/api/egress',
    {
      config: allow('user'),
      schema: { summary: 'List the hosts that you may reach, and your refusals', response: { 200: EgressSchema } },
    },
    ({ principal }) => egress.describe(principal.userId),
  );

  app.get(
    '/api/admin/egress',
    { config, schema: { summary: "List all rules, and everyone's refusals", response: { 200: AdminEgressSchema } } },
    () => egress.describeAll(),
  );

  app.post(
    '/api/admin/egress',
    {
      config,
      schema: {
        summary: 'Allow a host, for one user or for all',
        body: NewEgressRuleSchema,
        response: { 200: EgressRuleSchema },
      },
    },
    async ({ principal, body }) => {
      const user = typeof body.userId === 'string' ? users.byId(body.userId) : undefined;
      const { rule, isNew } = await egress.grants.add(body.allow, user);
      egress.applyRules();
      if (isNew) audit.record(principal, 'egress.allow', about(rule));
      return rule;
    },
  );

  app.delete(
    '/api/admin/egress/:id',
    { config, schema: { summary: 'Take a rule back, and close its connections', params: IdParamsSchema } },
    async ({ principal, params }, reply) => {
      const rule = await egress.grants.remove(params.id);
      egress.applyRules();
      audit.record(principal, 'egress.withdraw', about(rule));
      return reply.code(204).send();
    },
  );
}
