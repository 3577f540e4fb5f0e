// The supervisor's own files, which supervisor/install.ts joins with an image's Node.js.
import { readdirSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { type Pack, pack } from 'tar-stream';
import { packagePath } from '../../package.ts';

const NATIVE_MODULES = ['x64', 'arm64'].map((arch) => `node-pty/prebuilds/linux-${arch}/pty.node`);

export type Source = [name: string, bytes: Buffer][];

export function readSource(): Source {
  const names = readdirSync(packagePath('dist/supervisor')).filter((name) => name.endsWith('.js'));
  const { resolve } = createRequire(import.meta.url);
  return [
    ['package.json', Buffer.from('{"type":"module"}')],
    ...names.map((name): Source[0] => [`supervisor/${name}`, readFileSync(packagePath(`dist/supervisor/${name}`))]),
    ...NATIVE_MODULES.map((name): Source[0] => [`node_modules/${name}`, readFileSync(resolve(name))]),
  ];
}

/** A tar archive, with everything under `folder`. */
export function packSource(source: Source, folder: string): Pack {
  const archive = pack();
  for (const [name, bytes] of source) archive.entry({ name: `${folder}/${name}` }, bytes);
  archive.finalize();
  return archive;
}
