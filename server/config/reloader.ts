// Reads the config again, and changes the one `config` object in place. Its sections stay the same objects too.
import { isDeepStrictEqual } from 'node:util';
import type { Logger } from 'pino';
import { type Effect, effectOf } from './effects.ts';
import { allKeyPaths, type Tree, valueAt } from './layers.ts';
import type { Config } from './schema.ts';
import { templateChanges } from './templates.ts';

/** The keys that differ, such as `sandbox.memory`. Never their values, which may be secrets. */
export type ChangedKeys = Record<Effect, string[]>;

export type ReloadOutcome =
  /** `stopped` counts the sandboxes that could not run on, and `withdrawn` the users who lost their template. */
  | { isApplied: true; file?: string; changed: ChangedKeys; stopped: number; withdrawn?: number }
  | { isApplied: false; problem: string };

function copyKey(key: string, from: Config, to: Config): void {
  const path = key.split('.');
  let section = to as unknown as Tree;
  for (const name of path.slice(0, -1)) {
    section[name] ??= {};
    section = section[name] as Tree;
  }
  section[path.at(-1) as string] = valueAt(from, path);
}

export class Reloader {
  private readonly checks: ((next: Config) => void)[] = [];
  private readonly listeners: ((keys: string[]) => unknown)[] = [];

  constructor(
    private readonly config: Config,
    private readonly read: () => Config,
    private readonly log: Logger,
  ) {}

  /** `check` sees the config as the file now has it, and throws a SandtermError to refuse the whole of it. */
  vet(check: (next: Config) => void): void {
    this.checks.push(check);
  }

  /** `listener` is called once `config` holds the new values of `keys`. The reload waits for it. */
  onChange(listener: (keys: string[]) => unknown): void {
    this.listeners.push(listener);
  }

  /** A key that needs a restart keeps its value, so each reload names it again. */
  async reload(): Promise<ChangedKeys> {
    const { config } = this;
    const next = this.read();
    for (const check of this.checks) check(next);

    const changed: ChangedKeys = { now: [], sandbox: [], restart: [] };
    for (const path of allKeyPaths()) {
      const key = path.join('.');
      if (!isDeepStrictEqual(valueAt(config, path), valueAt(next, path))) changed[effectOf(key)].push(key);
    }
    const keys = [...changed.now, ...changed.sandbox];
    if (keys.includes('templates')) {
      changed.now = changed.now.filter((key) => key !== 'templates');
      for (const [key, effect] of templateChanges(config, next)) changed[effect].push(key);
    }
    for (const key of keys) copyKey(key, next, config);
    config.file = next.file;

    const told = keys.length ? this.listeners.map(async (listener) => listener(keys)) : [];
    await Promise.all(told.map((done) => done.catch((err) => this.log.error({ err }, 'could not apply a setting'))));
    return changed;
  }
}
