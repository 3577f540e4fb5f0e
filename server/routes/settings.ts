// The caller's own settings, secrets and ssh key. No route names another user, or returns a secret's value.
import { z } from 'zod';
import { MAX_SECRET_BYTES } from '../protocol/constants.ts';
import {
  SecretListSchema,
  SecretValueSchema,
  SshKeySchema,
  UserSettingsChangeSchema,
  UserSettingsSchema,
} from '../protocol/settings.ts';
import type { Services } from '../services.ts';
import { type App, allow } from './types.ts';

const NameParamsSchema = z.object({ name: z.string() });
/** JSON may take six bytes for one. */
const MAX_SECRET_BODY_BYTES = 7 * MAX_SECRET_BYTES;

export function settingsRoutes(app: App, { preferences, secrets, sshKeys, sandboxes, audit }: Services): void {
  const config = allow('user');

  app.get(
    '/api/settings',
    { config, schema: { summary: 'Read your settings', response: { 200: UserSettingsSchema } } },
    ({ principal }) => preferences.describe(principal.userId),
  );

  app.patch(
    '/api/settings',
    {
      config,
      schema: { summary: 'Change some of them', body: UserSettingsChangeSchema, response: { 200: UserSettingsSchema } },
    },
    async ({ principal, body }) => {
      const changed = await preferences.change(principal.userId, body);
      const fields = changed.filter((name) => name !== 'browserTimeZone').join(', ');
      if (fields) audit.record(principal, 'settings.change', { fields });
      return preferences.describe(principal.userId);
    },
  );

  app.get(
    '/api/secrets',
    { config, schema: { summary: 'List your secrets, without their values', response: { 200: SecretListSchema } } },
    ({ principal }) => ({ secrets: secrets.list(principal.userId) }),
  );

  app.put(
    '/api/secrets/:name',
    {
      config,
      bodyLimit: MAX_SECRET_BODY_BYTES,
      schema: { summary: 'Set a variable for your programs', params: NameParamsSchema, body: SecretValueSchema },
    },
    async ({ principal, params: { name }, body }, reply) => {
      await secrets.put(principal.userId, name, body.value);
      audit.record(principal, 'secret.set', { name });
      return reply.code(204).send();
    },
  );

  app.delete(
    '/api/secrets/:name',
    { config, schema: { summary: 'Delete a secret', params: NameParamsSchema } },
    async ({ principal, params: { name } }, reply) => {
      await secrets.delete(principal.userId, name);
      audit.record(principal, 'secret.delete', { name });
      return reply.code(204).send();
    },
  );

  app.get(
    '/api/ssh-key',
    { config, schema: { summary: "Read the public half of your sandbox's ssh key", response: { 200: SshKeySchema } } },
    ({ principal }) => sshKeys.read(sandboxes.of(principal.userId)),
  );

  app.post(
    '/api/ssh-key',
    { config, schema: { summary: 'Make that key, unless there is one', response: { 200: SshKeySchema } } },
    ({ principal }) => {
      const { gitEmail, defaults } = preferences.describe(principal.userId);
      const make = () => sshKeys.make(sandboxes.of(principal.userId), gitEmail ?? defaults.gitEmail ?? 'sandterm');
      return audit.attempt(principal, 'ssh-key.make', {}, make);
    },
  );
}
