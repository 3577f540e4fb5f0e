// The places that settings come from, each read into a plain tree that remembers its source.
import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { z } from 'zod';
import { SandtermError } from '../protocol/errors.ts';
import { type Environment, SettingsSchema } from './schema.ts';

export type Tree = { [key: string]: unknown };
export interface Layer {
  /** How an error names this source. */
  source: string;
  values: Tree;
}

const MAX_FILE_BYTES = 1024 * 1024;
/** Variables named after a flag, beside the ones named after a key. */
const FLAG_VARIABLES = {
  SANDTERM_SANDBOX: ['sandbox', 'driver'],
  SANDTERM_IMAGE: ['sandbox', 'image'],
  SANDTERM_WORKSPACE: ['sandbox', 'workspace'],
};

export const isTree = (value: unknown): value is Tree =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export const valueAt = (tree: unknown, path: PropertyKey[]): unknown =>
  path.reduce((inner, key) => (inner as Tree | undefined)?.[key as string], tree);

export const nest = (path: string[], value: unknown): Tree =>
  path.reduceRight((inner, key) => ({ [key]: inner }), value) as Tree;

function unwrap(schema: z.core.$ZodType): z.core.$ZodType {
  const { def } = schema._zod;
  return 'innerType' in def ? unwrap(def.innerType as z.core.$ZodType) : schema;
}

function shapeAt(path: PropertyKey[]): Record<string, z.core.$ZodType> {
  let schema: z.core.$ZodType | undefined = SettingsSchema;
  for (const key of path) {
    if (schema instanceof z.ZodRecord) schema = schema.valueType;
    else schema = schema instanceof z.ZodObject ? schema.shape[String(key)] : undefined;
    schema &&= unwrap(schema);
  }
  return schema instanceof z.ZodObject ? schema.shape : {};
}

export const keysAt = (path: PropertyKey[]): string[] => Object.keys(shapeAt(path));

export function allKeyPaths(path: string[] = []): string[][] {
  const keys = keysAt(path);
  return keys.length ? keys.flatMap((key) => allKeyPaths([...path, key])) : [path];
}

export function environmentLayers(env: Environment): Layer[] {
  const nameOf = (path: string[]) => `SANDTERM_${path.join('_').replace(/[A-Z]/g, '_$&').toUpperCase()}`;
  const named = allKeyPaths().map((path) => [nameOf(path), path] as const);
  return [...named, ...Object.entries(FLAG_VARIABLES)]
    .filter(([name]) => env[name])
    .map(([name, path]) => ({ source: name, values: nest(path, env[name]) }));
}

/** A section whose keys are all commented out reads as empty text, and means the same as no section. */
function dropEmptySections(tree: Tree, path: string[] = []): Tree {
  const isSection = (key: string) =>
    ['env', 'profiles', 'templates'].includes(key) || keysAt([...path, key]).length > 0;
  const entries = Object.entries(tree).filter(([key, value]) => value || !isSection(key));
  return Object.fromEntries(
    entries.map(([key, value]) => [key, isTree(value) ? dropEmptySections(value, [...path, key]) : value]),
  );
}

export function fileLayer(file: string): Layer {
  try {
    const bytes = readFileSync(file);
    if (bytes.length > MAX_FILE_BYTES) throw new Error('the file is larger than 1 MiB');
    // The failsafe schema keeps every value as typed: 1.10 and 0755 are not turned into other numbers.
    const options = { schema: 'failsafe', merge: true, logLevel: 'error' } as const;
    // YAML allows a line to end in CR alone, and the parser does not.
    const text = new TextDecoder('utf-8', { fatal: true }).decode(bytes).replace(/\r\n?/g, '\n');
    // Text copied from a web page has these. They look like spaces, and YAML takes them for letters.
    const line = text.split('\n').findIndex((each) => /^ *(?:[\w-]+:)?\u00a0/.test(each)) + 1;
    if (line) throw new Error(`line ${line} has a no-break space. Type an ordinary one in its place`);
    const values: unknown = parse(text, options) || {};
    if (!isTree(values)) throw new Error('write `key: value` lines at the top level');
    return { source: file, values: dropEmptySections(values) };
  } catch (cause) {
    // The lines after the first quote the file, which may hold a secret.
    const problem = (cause as Error).message.replace(/:?\n.*/s, '');
    throw new SandtermError('INVALID_CONFIG', `${file}: ${problem}`, { cause });
  }
}
