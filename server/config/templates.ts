// The `templates` section of the config: what a template may say, and the config that its users get.
import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { DEFAULT_TEMPLATE } from '../protocol/constants.ts';
import { SandtermError } from '../protocol/errors.ts';
import { type Effect, effectOf } from './effects.ts';
import { EgressSchema } from './egress.ts';
import { KubernetesSchema } from './kubernetes.ts';
import type { Config, SandboxSettings, Settings } from './schema.ts';
import { list, text } from './values.ts';

export const MAX_TEMPLATES = 100;
const MAX_DESCRIPTION_CHARS = 200;
const NAME = /^\p{L}[\p{L}\p{M}\p{N}_. -]{0,62}$/u;

/** Never the driver, the storage or the user: a user's files must be there, and theirs, under every template. */
const KEYS = [
  'image',
  'entrypoint',
  'setup',
  'env',
  'memory',
  'cpus',
  'pids',
  'disk',
  'network',
  'mounts',
  'sudo',
  'runtime',
] as const;
const KUBERNETES_KEYS = ['ephemeralStorage', 'runtimeClass', 'nodeSelector', 'podAnnotations', 'tolerations'] as const;

type Unset<Shape extends z.ZodRawShape, Key extends keyof Shape> = {
  [Each in Key]: z.ZodOptional<z.ZodType<z.output<Shape[Each]>, z.input<Shape[Each]>>>;
};

/** These keys with no defaults, since what a template leaves out comes from `sandbox`. */
function unset<Shape extends z.ZodRawShape, Key extends keyof Shape>(shape: Shape, keys: readonly Key[]) {
  const bare = (schema: unknown) =>
    schema instanceof z.ZodDefault || schema instanceof z.ZodPrefault ? schema.unwrap() : (schema as z.ZodType);
  return Object.fromEntries(keys.map((key) => [key, z.optional(bare(shape[key]))])) as unknown as Unset<Shape, Key>;
}

export function templatesSchema<Shape extends Record<(typeof KEYS)[number], z.ZodType>, Profiles extends z.ZodType>(
  sandbox: Shape,
  profiles: Profiles,
) {
  const requests = unset(KubernetesSchema.shape.requests.unwrap().shape, ['cpus', 'memory']);
  const template = z.strictObject({
    description: text.max(MAX_DESCRIPTION_CHARS, `write at most ${MAX_DESCRIPTION_CHARS} characters`).optional(),
    users: list(text).optional(),
    groups: list(text).optional(),
    ...unset(sandbox, KEYS),
    egress: z.strictObject(unset(EgressSchema.shape, ['allow', 'deny'])).optional(),
    kubernetes: z
      .strictObject({
        requests: z.strictObject(requests).optional(),
        ...unset(KubernetesSchema.shape, KUBERNETES_KEYS),
      })
      .optional(),
    profiles: profiles.optional(),
  });
  const error = 'write NAME: { ... } entries. A name is a letter and up to 62 more letters, digits, spaces, . _ or -';
  return z
    .record(z.string().regex(NAME), template, { error })
    .refine((all) => Object.keys(all).length <= MAX_TEMPLATES, `give at most ${MAX_TEMPLATES} templates`)
    .refine(
      (all) => !Object.keys(all).some((name) => name.toLowerCase() === DEFAULT_TEMPLATE),
      `"${DEFAULT_TEMPLATE}" is what users call the settings under sandbox. Give the template another name`,
    )
    .default({});
}

export type Template = Settings['templates'][string];

export const templateNamed = ({ templates }: Settings, name: string): Template | undefined =>
  Object.hasOwn(templates, name) ? templates[name] : undefined;

/** The keys of `sandbox` that it sets. A library's caller may give one as undefined. */
export function overridesOf({ description, users, groups, profiles, ...overrides }: Template) {
  return given(overrides);
}

const given = <Section extends object>(section?: Section) =>
  Object.fromEntries(Object.entries(section ?? {}).filter(([, value]) => value !== undefined)) as Partial<Section>;

export function settingsWith(sandbox: SandboxSettings, template: Template): SandboxSettings {
  const { env, egress, kubernetes, ...whole } = overridesOf(template);
  const requests = { ...sandbox.kubernetes.requests, ...given(kubernetes?.requests) };
  return {
    ...sandbox,
    ...whole,
    env: { ...sandbox.env, ...env },
    // What the operator closed to all sandboxes stays closed.
    egress: { allow: egress?.allow ?? sandbox.egress.allow, deny: [...sandbox.egress.deny, ...(egress?.deny ?? [])] },
    kubernetes: { ...sandbox.kubernetes, ...given(kubernetes), requests },
  };
}

/** The config as it is for a template's users. */
export function configWith(config: Config, template: Template): Config {
  const profiles = template.profiles ?? config.profiles;
  return { ...config, sandbox: settingsWith(config.sandbox, template), profiles, templates: {} };
}

/** The settings of every kind of sandbox that there can be. */
export const allSandboxSettings = ({ sandbox, templates }: Config): SandboxSettings[] => [
  sandbox,
  ...Object.values(templates).map((template) => settingsWith(sandbox, template)),
];

/** Runs a check of the config on each template's, and names the template in what it throws. */
export function checkEachTemplate(config: Config, check: (config: Config, template: Template) => void): void {
  for (const [name, template] of Object.entries(config.templates)) {
    try {
      check(configWith(config, template), template);
    } catch (cause) {
      if (!(cause instanceof SandtermError)) throw cause;
      throw new SandtermError('INVALID_CONFIG', `templates.${name}: ${cause.message}`, { cause });
    }
  }
}

/** For a reload's report: the templates that came or went, and the keys that differ in the others. */
export function templateChanges(before: Config, after: Config): [key: string, Effect][] {
  const keysOf = (...sections: object[]) => Object.keys(Object.assign({}, ...sections));
  return keysOf(before.templates, after.templates).flatMap((name): [string, Effect][] => {
    const [old, next] = [templateNamed(before, name), templateNamed(after, name)];
    if (!old || !next) return [[`templates.${name}`, 'now']];
    const waits = (key: string) => key === 'kubernetes' || effectOf(`sandbox.${key}`) === 'sandbox';
    return (keysOf(old, next) as (keyof Template)[])
      .filter((key) => !isDeepStrictEqual(old[key], next[key]))
      .map((key) => [`templates.${name}.${key}`, waits(key) ? 'sandbox' : 'now']);
  });
}
