// What a sandbox was made with, as a short text for its label. A sandbox with another one is older than the config.
import { createHash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { KEYS_BY_EFFECT } from '../config/effects.ts';
import { valueAt } from '../config/layers.ts';
import { type SandboxSettings, SettingsSchema } from '../config/schema.ts';

export const RECIPE_LABEL = 'sandterm.recipe';

const DEFAULTS = SettingsSchema.parse({});
/** The keys that making a sandbox anew would not apply. A workspace is the owner's alone, and has its own label. */
const IGNORED = {
  docker: /^sandbox\.(kubernetes\.|docker\.baseImage|workspace$)/,
  kubernetes: /^sandbox\.(docker\.|pids|runtime$|kubernetes\.storage)/,
};

/** Keys at their defaults are left out, so that a release which adds a key makes no sandbox old. */
export function recipeOf(driver: keyof typeof IGNORED, sandbox: SandboxSettings): string {
  const chosen = KEYS_BY_EFFECT.sandbox.toSorted().flatMap((key) => {
    const [value, byDefault] = [{ sandbox }, DEFAULTS].map((settings) => valueAt(settings, key.split('.')));
    return IGNORED[driver].test(key) || isDeepStrictEqual(value, byDefault) ? [] : [[key, value]];
  });
  return createHash('sha256').update(JSON.stringify(chosen)).digest('hex').slice(0, 16);
}
