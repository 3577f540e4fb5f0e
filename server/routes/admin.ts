// Managing users and their sandboxes. An admin sees what they use, and never what is in them.
import { z } from 'zod';
import type { User } from '../auth/users.ts';
import { AuditQuerySchema } from '../protocol/admin.ts';
import { AuditEntrySchema, IdParamsSchema, NameSchema, type UserInfo, UserInfoSchema } from '../protocol/api.ts';
import { OWNER_ID } from '../protocol/constants.ts';
import { SandtermError } from '../protocol/errors.ts';
import { within } from '../sandbox/waits.ts';
import type { Services } from '../services.ts';
import { NewTokenSchema } from './credentials.ts';
import { describeSandbox } from './sandbox.ts';
import { type App, allow } from './types.ts';

const TOKEN_LABEL = 'From an admin';
/** For a sandbox that has started since the reaper's last round. */
const FIRST_READING_WAIT_MS = 2000;

const about = ({ id, name }: User) => ({ user: name, userId: id });

/** A token is a way into someone's sandbox, so an admin makes one only for those whose first token came so too. */
function checkTakesToken({ id, issuer, removedAt }: User): void {
  if (id === OWNER_ID) throw new SandtermError('FORBIDDEN', 'The owner gets their link from `sandterm pair`.');
  if (issuer) throw new SandtermError('FORBIDDEN', `This user signs in through ${issuer}, and not with a token.`);
  if (removedAt) throw new SandtermError('CONFLICT', 'This user was removed. Restore them first.');
}

export function adminRoutes(app: App, services: Services): void {
  const { users, credentials, endRevoked, sandboxes, terminals, chats, disks, audit } = services;
  const config = allow('admin');
  const stopped = (how: string) =>
    new SandtermError('SANDBOX_STOPPED', `An admin ${how} the sandbox. Your home and workspace are kept.`);

  function describe(user: User, lastSeenAt?: number): UserInfo {
    const sandbox = sandboxes.of(user.id);
    const { cpuShare: cpu, memoryBytes, lastActiveAt } = sandbox.activity;
    const use = sandbox.state === 'running' ? { cpu, memoryBytes, lastActiveAt } : undefined;
    return {
      ...user,
      admin: user.admin === 1,
      terminals: terminals.countRunning(user.id),
      template: Object.keys(services.config.templates).length ? services.templates.nameOf(user.id) : undefined,
      sandbox: { ...describeSandbox(sandbox), ...(use ?? { lastActiveAt: lastSeenAt }) },
    };
  }

  function action(
    method: 'POST' | 'DELETE',
    path: string,
    name: string,
    summary: string,
    work: (user: User) => unknown,
  ) {
    app.route({
      method,
      url: `/api/admin/users/:id${path}`,
      config,
      schema: { summary, params: IdParamsSchema },
      async handler({ principal, params }, reply) {
        const user = users.byId(params.id);
        await audit.attempt(principal, name, about(user), () => work(user));
        return reply.code(204).send();
      },
    });
  }

  app.get(
    '/api/admin/users',
    {
      config,
      schema: {
        summary: 'List the users, with their sandboxes',
        response: { 200: z.object({ users: z.array(UserInfoSchema) }) },
      },
    },
    async () => {
      const unmeasured = sandboxes
        .active()
        .filter(({ state, activity }) => state === 'running' && !activity.memoryBytes);
      await within(FIRST_READING_WAIT_MS, Promise.all(unmeasured.map((sandbox) => sandbox.measure())));
      disks.refreshSoon(users.list().map(({ id }) => id));
      const lastUses = await credentials.lastUses();
      return { users: users.list().map((user) => describe(user, lastUses.get(user.id) ?? undefined)) };
    },
  );

  app.post(
    '/api/admin/users',
    {
      config,
      schema: {
        summary: 'Add a user who signs in with a token',
        body: z.object({ name: NameSchema, admin: z.boolean().default(false) }),
        response: { 200: NewTokenSchema },
      },
    },
    async ({ principal, body }) => {
      const { id, name } = await users.add(body.name, body.admin);
      const { secret } = await credentials.issue({ userId: id, kind: 'token', label: TOKEN_LABEL });
      audit.record(principal, 'user.add', { user: name, userId: id, admin: body.admin });
      return { id, token: secret };
    },
  );

  action('DELETE', '', 'user.remove', 'Remove a user, keeping their files', async ({ id }) => {
    await users.remove(id);
    await endRevoked();
  });

  action('POST', '/restore', 'user.restore', 'Let a removed user sign in again', ({ id }) => users.restore(id));

  app.post(
    '/api/admin/users/:id/token',
    {
      config,
      schema: {
        summary: 'Make a user a new token, and revoke their earlier ones',
        params: IdParamsSchema,
        response: { 200: NewTokenSchema },
      },
    },
    ({ principal, params }) => {
      const user = users.byId(params.id);
      return audit.attempt(principal, 'user.token', about(user), async () => {
        checkTakesToken(user);
        const token = await credentials.replace({ userId: user.id, kind: 'token', label: TOKEN_LABEL });
        await endRevoked();
        return { id: user.id, token };
      });
    },
  );

  action('POST', '/stop', 'sandbox.stop', "Stop a user's sandbox", ({ id }) =>
    sandboxes.of(id).stop(stopped('stopped')),
  );

  action(
    'POST',
    '/rebuild',
    'sandbox.rebuild',
    "Make it anew from today's settings, keeping the files",
    async (user) => {
      if (user.removedAt) throw new SandtermError('CONFLICT', 'A removed user has no sandbox to rebuild.');
      await sandboxes.of(user.id).rebuild(stopped('rebuilt'));
    },
  );

  action(
    'POST',
    '/purge',
    'sandbox.purge',
    'Delete their files, terminals, recordings, chats, settings and secrets, and a removed user',
    async (user) => {
      await chats.catalog.purge(user.id);
      await services.secrets.purge(user.id);
      await services.userSettings.purge(user.id);
      await sandboxes.purge(user.id);
      await services.setup.purge(user.id);
      await disks.forget(user.id);
      await Promise.all(terminals.list(user.id).map((terminal) => terminals.delete(terminal)));
      await services.recordings.purge(user.id);
      if (user.removedAt) await users.forget(user.id);
    },
  );

  app.get(
    '/api/admin/audit',
    {
      config,
      schema: {
        summary: 'Read or search the audit log, newest first',
        querystring: AuditQuerySchema,
        response: { 200: z.object({ entries: z.array(AuditEntrySchema) }) },
      },
    },
    async ({ query }, { raw: response }) => {
      const left = new AbortController();
      response.once('close', () => left.abort());
      return { entries: await audit.search(query, left.signal) };
    },
  );
}
