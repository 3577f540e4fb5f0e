// The `gateway` section of the config.
import { z } from 'zod';
import { baseUrl, integer, text } from './values.ts';

export const GatewaySchema = z
  .strictObject({
    apiKey: text.optional(),
    apiKeyFile: text.optional(),
    upstream: baseUrl.prefault('https://api.anthropic.com'),
    host: text.default('127.0.0.1'),
    port: integer(0, 65_535).default(7778),
    /** How sandboxes reach the listener. Without it, each has it on its own loopback, through its supervisor. */
    url: baseUrl.optional(),
    /** For each user, from midnight UTC. */
    dailyTokens: integer(1, 1e12).optional(),
  })
  .refine(({ apiKey, apiKeyFile }) => !(apiKey && apiKeyFile), {
    path: ['apiKeyFile'],
    error: 'give either this or gateway.apiKey, not both',
  });
