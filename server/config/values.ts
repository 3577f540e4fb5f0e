// The kinds of value in a config. Each also accepts text, which is all that variables, flags and the file provide.
import { z } from 'zod';

const MS_PER_UNIT: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
const BYTES_PER_UNIT: Record<string, number> = { k: 2 ** 10, m: 2 ** 20, g: 2 ** 30, t: 2 ** 40 };

function quantity(pattern: RegExp, units: Record<string, number>, error: string, least = 1) {
  return z
    .string({ error })
    .transform((text) => {
      const [, amount, unit = ''] = pattern.exec(text.trim().toLowerCase()) ?? [];
      return Math.round(Number(amount) * (units[unit] ?? Number.NaN));
    })
    .pipe(z.number({ error }).min(least, { error }));
}

const DURATION = /^(\d+(?:\.\d+)?) ?(ms|s|m|h|d)(?:(?<=s)ec(?:ond)?s?|(?<=m)in(?:ute)?s?|(?<=h)ours?|(?<=d)ays?)?$/;

/** Milliseconds. A bare number is refused, since it could mean seconds or minutes. */
export const duration = quantity(DURATION, MS_PER_UNIT, 'write a number and a unit, such as 90s, 30m, 2h or 7d');
export const durationOrZero = quantity(DURATION, MS_PER_UNIT, 'write a number and a unit, such as 0s, 30m or 2h', 0);

/** Bytes, in powers of 1024 however the unit is spelled, as Docker reads them. */
export const byteSize = quantity(
  /^(\d+(?:\.\d+)?) ?([kmgt])i?b?$/,
  BYTES_PER_UNIT,
  'write a number and a unit, such as 512m or 2g',
);

function numeric(checked: z.ZodNumber, error: string) {
  const digits = z
    .string()
    .trim()
    .regex(/^\d+(\.\d+)?$/, { error });
  return z.union([z.number(), digits], { error }).transform(Number).pipe(checked);
}

export function decimal(min: number, max: number) {
  const error = `write a number from ${min} to ${max}`;
  return numeric(z.number().min(min, { error }).max(max, { error }), error);
}

export function integer(min: number, max: number) {
  const error = `write a whole number from ${min} to ${max}`;
  return numeric(z.int({ error }).min(min, { error }).max(max, { error }), error);
}

export const toggle = z.union([z.boolean(), z.stringbool()], { error: 'write true or false' });

export const text = z.string({ error: 'write one value, as text' }).trim().min(1, 'give a value, or remove the key');

export function choice<const Options extends [string, ...string[]]>(...options: Options) {
  const error = `write one of: ${options.join(', ')}`;
  return z.string({ error }).trim().toLowerCase().pipe(z.enum(options, { error })).meta({ examples: options });
}

/** A list, or text with commas between the items. */
export function list<Item extends z.ZodType<unknown, string>>(item: Item) {
  const commaSeparated = z.string().transform((items) => items.split(',').filter((each) => each.trim()));
  return z
    .union([z.array(z.string()), commaSeparated], { error: 'write a list, such as [a, b]' })
    .pipe(z.array(item) as z.ZodType<z.output<Item>[], string[]>);
}

export const httpUrl = z.url({ protocol: /^https?$/, error: 'write a full address, such as https://example.com' });

/** With no query and no final slash, so that paths can be appended. */
export const baseUrl = httpUrl.transform((url) => new URL(url).origin + new URL(url).pathname.replace(/\/+$/, ''));

export const variables = z.record(
  z.string().regex(/^[A-Za-z_]\w*$/),
  z.union([z.string(), z.number(), z.boolean()], { error: 'write one value, as text' }).transform(String),
  { error: 'write NAME: value pairs, with only letters, digits and _ in a name' },
);

export const command = (example: string) =>
  z
    .array(z.string(), { error: `write a list of the program and its arguments, such as ${example}` })
    .refine(([program]) => /^[^-]/.test(program ?? ''), `begin with the name of a program, such as ${example}`);
