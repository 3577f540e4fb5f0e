// Copies the supervisor into a folder, with this Node.js, its loader and its libraries, so that it runs in any image.
// It is run in a container whose image has Node.js, and the folder is then mounted read-only in sandboxes.

import { randomUUID } from 'node:crypto';
import { copyFileSync, cpSync, existsSync, mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { basename, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { loadNative, NATIVE_MODULE } from './pty.ts';

const [folder = ''] = process.argv.slice(2);
const [partial, whole] = [join(folder, randomUUID()), join(folder, 'runtime')];

function copy(source: string, target: string): void {
  mkdirSync(dirname(join(partial, target)), { recursive: true });
  copyFileSync(source, join(partial, target));
}

loadNative();
const { sharedObjects } = process.report.getReport() as { sharedObjects: string[] };
for (const library of sharedObjects.filter((path) => /^\/.*\.so/.test(path))) {
  copy(library, /^ld[-.]/.test(basename(library)) ? 'loader' : join('lib', basename(library)));
}
// No name on its command line has "node" in it, for `pkill -f node` to find.
copy(process.execPath, 'js');
copy(createRequire(import.meta.url).resolve(NATIVE_MODULE), join('node_modules', NATIVE_MODULE));
cpSync(dirname(fileURLToPath(import.meta.url)), join(partial, 'supervisor'), { recursive: true });
writeFileSync(join(partial, 'package.json'), '{"type":"module"}');
try {
  renameSync(partial, whole);
} catch (error) {
  // Another server may have been quicker.
  rmSync(partial, { recursive: true });
  if (!existsSync(whole)) throw error;
}
