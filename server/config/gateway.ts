// The `gateway` section of the config.
import { z } from 'zod';
import { text } from './values.ts';

export const GatewaySchema = z.strictObject({ apiKey: text.optional() });
