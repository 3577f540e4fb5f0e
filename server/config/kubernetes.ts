// The `sandbox.kubernetes` section of the config. docs/kubernetes.md describes it.
import { z } from 'zod';
import { byteSize, decimal, duration, integer, list, text } from './values.ts';

const TolerationSchema = z.strictObject(
  {
    key: text.optional(),
    operator: z.enum(['Equal', 'Exists'], { error: 'write Equal or Exists' }).optional(),
    value: z.string().optional(),
    effect: z
      .enum(['NoSchedule', 'PreferNoSchedule', 'NoExecute'], {
        error: 'write NoSchedule, PreferNoSchedule or NoExecute',
      })
      .optional(),
    tolerationSeconds: integer(0, 2 ** 31).optional(),
  },
  { error: 'write a toleration, such as { key: sandboxes, operator: Exists }' },
);

export const KubernetesSchema = z.strictObject({
  namespace: text
    .regex(/^[a-z\d]([a-z\d-]{0,61}[a-z\d])?$/, 'write up to 63 lower-case letters, digits and hyphens')
    .default('sandterm'),
  kubeconfig: text.optional(),
  context: text.optional(),
  requests: z.strictObject({ cpus: decimal(0.001, 1024).default(0.1), memory: byteSize.prefault('256m') }).prefault({}),
  storageClass: text.optional(),
  storageSize: byteSize.prefault('10g'),
  ephemeralStorage: byteSize.prefault('10g'),
  runtimeClass: text.optional(),
  nodeSelector: z.record(z.string(), z.string(), { error: 'write LABEL: value pairs' }).default({}),
  podAnnotations: z.record(z.string(), z.string(), { error: 'write NAME: value pairs' }).default({}),
  tolerations: z.array(TolerationSchema, { error: 'write a list of tolerations' }).default([]),
  imagePullSecrets: list(text).default([]),
  imagePullPolicy: z
    .enum(['Always', 'IfNotPresent', 'Never'], { error: 'write Always, IfNotPresent or Never' })
    .default('IfNotPresent'),
  startTimeout: duration.prefault('5m'),
});

export type KubernetesSettings = z.output<typeof KubernetesSchema>;
