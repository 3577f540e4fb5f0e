// Where this package lives, whether it runs from its source or from dist/.
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';

const require = createRequire(import.meta.url);
const root = dirname(require.resolve('sandterm/package.json'));

export const VERSION: string = require('sandterm/package.json').version;
export const packagePath = (...parts: string[]): string => join(root, ...parts);
