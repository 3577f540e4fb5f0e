// What users have spent through the gateway, and revoking their tokens for it.
import type { FastifyReply } from 'fastify';
import type { Principal } from '../auth/credentials.ts';
import { Ledger, utcDay } from '../gateway/ledger.ts';
import { IdParamsSchema } from '../protocol/api.ts';
import { SandtermError } from '../protocol/errors.ts';
import { UsageQuerySchema, type UsageReport, UsageReportSchema } from '../protocol/usage.ts';
import type { Services } from '../services.ts';
import { type App, allow } from './types.ts';

export function gatewayRoutes(app: App, { config, store, gateway, users, audit }: Services): void {
  const ledger = new Ledger(store);
  const reportSchema = { querystring: UsageQuerySchema, response: { 200: UsageReportSchema } };

  const report = async (days: number, userId?: string): Promise<UsageReport> => ({
    enabled: gateway !== undefined,
    dailyTokens: config.gateway.dailyTokens ?? null,
    today: utcDay(),
    usage: await ledger.report(days, userId),
  });

  async function revoke(actor: Principal, userId: string, reply: FastifyReply) {
    const { name } = users.byId(userId);
    if (!gateway) throw new SandtermError('NOT_FOUND', 'This server has no gateway.');
    await gateway.revoke(userId);
    audit.record(actor, 'gateway.revoke', { user: name, userId });
    return reply.code(204).send();
  }

  app.get(
    '/api/usage',
    { config: allow('user'), schema: { summary: 'Report your use of the gateway', ...reportSchema } },
    ({ query, principal }) => report(query.days, principal.userId),
  );

  app.get(
    '/api/admin/usage',
    { config: allow('admin'), schema: { summary: "Report everyone's use of the gateway", ...reportSchema } },
    ({ query }) => report(query.days),
  );

  app.delete(
    '/api/gateway-token',
    { config: allow('user'), schema: { summary: 'Revoke your gateway token' } },
    ({ principal }, reply) => revoke(principal, principal.userId, reply),
  );

  app.delete(
    '/api/admin/users/:id/gateway-token',
    { config: allow('admin'), schema: { summary: "Revoke a user's gateway token", params: IdParamsSchema } },
    ({ principal, params }, reply) => revoke(principal, params.id, reply),
  );
}
