// A user's own settings, secrets and ssh key. docs/settings.md describes them.
import { z } from 'zod';

const optionalText = z.string().nullable();

/** Null means that the user has not chosen, and the default applies if there is one. */
export const UserSettingsSchema = z.object({
  gitName: optionalText,
  gitEmail: optionalText,
  timeZone: optionalText,
  /** The address of a git repository. */
  dotfiles: optionalText,
  /** From the sign-in, and from the browser that last opened the page. */
  defaults: z.object({ gitName: optionalText, gitEmail: optionalText, timeZone: optionalText }),
});
export type UserSettings = z.infer<typeof UserSettingsSchema>;

/** A field that is left out stays as it is. Null or empty text goes back to the default. */
export const UserSettingsChangeSchema = z
  .strictObject({
    gitName: optionalText,
    gitEmail: optionalText,
    timeZone: optionalText,
    dotfiles: optionalText,
    browserTimeZone: optionalText,
  })
  .partial();
export type UserSettingsChange = z.infer<typeof UserSettingsChangeSchema>;

export const SecretInfoSchema = z.object({
  name: z.string(),
  updatedAt: z.int(),
  /** Why programs do not get it. */
  problem: z.object({ code: z.enum(['UNREADABLE', 'RESERVED']), message: z.string() }).optional(),
});
export type SecretInfo = z.infer<typeof SecretInfoSchema>;
export const SecretListSchema = z.object({ secrets: z.array(SecretInfoSchema) });
export const SecretValueSchema = z.object({ value: z.string() });

/** Both are null while the sandbox has no key. `path` is that of the private half. */
export const SshKeySchema = z.object({ publicKey: optionalText, path: optionalText });
export type SshKey = z.infer<typeof SshKeySchema>;
