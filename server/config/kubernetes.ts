// The `sandbox.kubernetes` section of the config.
import { z } from 'zod';
import { text } from './values.ts';

export const KubernetesSchema = z.strictObject({ namespace: text.default('sandterm') });
