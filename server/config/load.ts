// Merges flags, variables, the file and saved settings into one checked config. The only reader of process.env.
import { existsSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import didYouMean from 'didyoumean2';
import envPaths from 'env-paths';
import type { z } from 'zod';
import { SandtermError } from '../protocol/errors.ts';
import {
  allKeyPaths,
  environmentLayers,
  fileLayer,
  isTree,
  keysAt,
  type Layer,
  nest,
  type Tree,
  valueAt,
} from './layers.ts';
import { withAbsoluteMounts } from './mounts.ts';
import { plainSiblingOf } from './previews.ts';
import { type Config, type Environment, type Settings, type SettingsInput, SettingsSchema } from './schema.ts';

const FILE_NAME = 'sandterm.yaml';
/** Keys that name a file or a folder. A relative one counts from the config file that holds it. */
const PATH_KEYS = [
  ['sandbox', 'workspace'],
  ['sandbox', 'workspaceRoot'],
  ['sandbox', 'kubernetes', 'kubeconfig'],
  ['gateway', 'apiKeyFile'],
  ['secrets', 'keyFile'],
  ['tls', 'cert'],
  ['tls', 'key'],
];

export interface ConfigSources {
  dataDir?: string;
  /** The config file. By default, sandterm.yaml in the current folder or else in the data folder. */
  config?: string;
  /** Beats every other source, as flags do. */
  settings?: SettingsInput;
  /** Read for SANDTERM_* variables, in place of process.env. */
  env?: Environment;
}

export interface DataFolderOptions extends ConfigSources {
  /** Where log lines go, in place of standard error. */
  logTo?: { write(line: string): void };
}

function merge(under: Tree, over: Tree): Tree {
  const changed = Object.entries(over)
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => [key, isTree(value) ? merge(isTree(under[key]) ? under[key] : {}, value) : value]);
  return { ...under, ...Object.fromEntries(changed) };
}

function withAbsolutePaths(layer: Layer, base: string): Layer {
  const absolute = (path: string) => resolve(base, path.replace(/^~(?=$|[/\\])/, homedir));
  let values = withAbsoluteMounts(layer.values, absolute);
  for (const key of PATH_KEYS) {
    const path = valueAt(values, key);
    if (typeof path !== 'string' || !path) continue;
    values = merge(values, nest(key, absolute(path)));
  }
  return { ...layer, values };
}

function suggest(path: PropertyKey[], key: string): string {
  const near = didYouMean(key, keysAt(path));
  if (path[0] === 'templates')
    return near ? `Did you mean "${near}"?` : `The keys here are: ${keysAt(path).join(', ')}.`;
  const elsewhere = allKeyPaths().find((known) => known.at(-1)?.toLowerCase() === key.toLowerCase());
  const guess = near?.toLowerCase() === key.toLowerCase() ? near : (elsewhere?.join('.') ?? near);
  return guess ? `Did you mean "${guess}"?` : `The keys here are: ${keysAt(path).join(', ')}.`;
}

function explain(issue: z.core.$ZodIssue, layers: Layer[]): string[] {
  const line = (path: PropertyKey[], fix: string) => {
    const holding = (at: PropertyKey[]) => layers.findLast(({ values }) => valueAt(values, at) !== undefined);
    return `${(holding(path) ?? holding(path.slice(0, -1)))?.source}: ${path.join('.')}: ${fix}`;
  };
  if (issue.code === 'unrecognized_keys') {
    const shared = issue.path[0] === 'templates' ? keysAt(['sandbox', ...issue.path.slice(2)]) : [];
    const fixFor = (key: string) =>
      shared.includes(key)
        ? `a template cannot set this key. Set it under sandbox. The keys here are: ${keysAt(issue.path).join(', ')}.`
        : `unknown key. ${suggest(issue.path, key)}`;
    return issue.keys.map((key) => line([...issue.path, key], fixFor(key)));
  }
  const keys = issue.code === 'invalid_type' ? keysAt(issue.path) : [];
  return [line(issue.path, keys.length ? `write a section with keys among: ${keys.join(', ')}` : issue.message)];
}

function refuse(problems: string[]): never {
  throw new SandtermError('INVALID_CONFIG', problems.join('\n'));
}

/** What no key's own schema can see. */
function checkTogether(settings: Settings, layers: Layer[]): void {
  const refuseKey = (path: string[], message: string) => refuse(explain({ code: 'custom', path, message }, layers));
  const { workspace, workspaceRoot, driver } = settings.sandbox;
  if (workspace && !statSync(workspace, { throwIfNoEntry: false })?.isDirectory()) {
    refuse([`The workspace ${workspace} is not a folder. Create it, or name another.`]);
  }
  if (driver === 'kubernetes' && (workspace || workspaceRoot)) {
    refuse(['A Pod cannot mount a folder of this machine. Remove sandbox.workspace and workspaceRoot.']);
  }
  if (settings.auth.header && settings.trustedProxies.length === 0) {
    refuseKey(['auth', 'header'], "add the proxy's address to trustedProxies");
  }
  const sibling = plainSiblingOf(settings);
  if (sibling) {
    const problem = `an app there could set cookies for ${sibling}. Use another domain, or https for both`;
    refuseKey(['previews', 'url'], problem);
  }
}

export function dataDirOf({ dataDir, env = process.env }: ConfigSources): string {
  return resolve(dataDir ?? (env.SANDTERM_DATA_DIR || envPaths('sandterm', { suffix: '' }).data));
}

/** `saved` holds what earlier runs remembered, and gives way to every other source. */
export function loadConfig(sources: ConfigSources = {}, saved: SettingsInput = {}): Config {
  const { env = process.env, settings = {} } = sources;
  const dataDir = dataDirOf(sources);
  const named = sources.config ?? env.SANDTERM_CONFIG;
  const file = named ? resolve(named) : [resolve(FILE_NAME), join(dataDir, FILE_NAME)].find(existsSync);
  const given = [...environmentLayers(env), { source: 'the command line', values: settings }];
  const layers = [
    { source: 'the saved settings', values: saved },
    ...(file ? [withAbsolutePaths(fileLayer(file), dirname(file))] : []),
    ...given.map((layer) => withAbsolutePaths(layer, '.')),
  ];

  const result = SettingsSchema.safeParse(layers.map(({ values }) => values as Tree).reduce(merge, {}));
  if (!result.success) refuse(result.error.issues.flatMap((issue) => explain(issue, layers)));
  checkTogether(result.data, layers);
  const isDriverExplicit = layers.slice(1).some(({ values }) => valueAt(values, ['sandbox', 'driver']));
  return { ...result.data, dataDir, file, isDriverExplicit, hostEnv: { ...env } };
}
