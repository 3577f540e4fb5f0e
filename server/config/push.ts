// The `push` section: whether users may turn on Web Push, and whom a push service can contact about it.
import { z } from 'zod';
import { text, toggle } from './values.ts';

export const PushSchema = z.strictObject({
  enabled: toggle.default(true),
  contact: text
    .refine(
      (written) => /^(mailto:\S+@|https:\/\/)\S+$/.test(written) && URL.canParse(written),
      'write an address such as mailto:ops@example.com or https://example.com',
    )
    .optional(),
});
