// The keys under `secrets`: where the key that encrypts users' secrets comes from.
import { z } from 'zod';
import { text } from './values.ts';

export const MIN_SECRETS_KEY_CHARS = 32;

export const SecretsSchema = z.strictObject({
  key: text
    .min(MIN_SECRETS_KEY_CHARS, `give at least ${MIN_SECRETS_KEY_CHARS} random characters: openssl rand -base64 32`)
    .optional(),
  /** By default, secrets-key in the data folder. */
  keyFile: text.optional(),
});
