// The `sandbox.mounts` list of the config. docs/containers.md describes it.
import { posix, win32 } from 'node:path';
import { z } from 'zod';
import { text, toggle } from './values.ts';

const MAX_MOUNTS = 32;
const EXAMPLE = '{ source: /srv/data, target: /data, readOnly: true }';

/** Any other source is a path on the host. */
export const isVolumeName = (source: string): boolean => /^[a-z\d][\w.-]+$/i.test(source);

const MountSchema = z.strictObject(
  {
    source: text.refine(
      (source) => isVolumeName(source) || (win32.isAbsolute(source) && !/\p{Cc}/u.test(source)),
      "write a path, such as /srv/data or ./data, or a volume's name",
    ),
    target: text
      .regex(/^\/\P{Cc}*$/u, 'write a full path in the sandbox, such as /data')
      .transform((target) => posix.resolve('/', target)),
    readOnly: toggle.default(false),
  },
  { error: `write a mount, such as ${EXAMPLE}` },
);

export const MountsSchema = z
  .array(MountSchema, { error: `write a list of mounts, such as [${EXAMPLE}]` })
  .max(MAX_MOUNTS, `give at most ${MAX_MOUNTS} mounts`)
  .refine((mounts) => new Set(mounts.map(({ target }) => target)).size === mounts.length, 'give each its own target');

type Section = { mounts?: unknown } | undefined;

/** For a config that is not checked yet: makes each source that is a relative path a full one, in templates too. */
export function withAbsoluteMounts<Values extends object>(values: Values, absolute: (path: string) => string): Values {
  const resolveMount = (mount?: { source?: unknown }) => {
    const source = typeof mount?.source === 'string' ? mount.source.trim() : '';
    return source && !isVolumeName(source) ? { ...mount, source: absolute(source) } : mount;
  };
  const resolveIn = (section: Section) =>
    Array.isArray(section?.mounts) ? { ...section, mounts: section.mounts.map(resolveMount) } : section;
  const { sandbox, templates } = values as { sandbox?: Section; templates?: Record<string, Section> };
  const isMap = templates?.constructor === Object;
  const each = Object.entries(isMap ? templates : {}).map(([name, template]) => [name, resolveIn(template)]);
  return {
    ...values,
    ...(sandbox && { sandbox: resolveIn(sandbox) }),
    ...(isMap && { templates: Object.fromEntries(each) }),
  };
}

export type Mount = z.output<typeof MountSchema>;
