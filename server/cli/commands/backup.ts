// `sandterm backup`
import { existsSync, linkSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Command } from 'commander';
import { dataDirOf } from '../../config/load.ts';
import { SandtermError } from '../../protocol/errors.ts';
import { recordingsFolderOf } from '../../recordings/recordings.ts';
import { keyFileOf } from '../../settings/keyring.ts';
import { COMMAND_LINE } from '../../store/audit.ts';
import { DATABASE_FILE } from '../../store/files.ts';
import type { Store } from '../../store/store.ts';
import { tables } from '../../store/tables.ts';
import { globalsOf, withDataFolder } from '../shared.ts';

/** Under another name until it is whole, so that a file with this one is always a backup. */
async function copyDatabase(store: Store, file: string): Promise<void> {
  const partial = `${file}.${process.pid}.partial`;
  try {
    writeFileSync(partial, '', { mode: 0o600 });
    await store.copyTo(partial);
    // Unlike a rename, a link never replaces a file.
    linkSync(partial, file);
  } catch (cause) {
    const problem = existsSync(file) ? 'it exists already' : (cause as Error).message;
    throw new SandtermError('STORAGE_FAILED', `Cannot write ${file}: ${problem}.`, { cause });
  } finally {
    rmSync(partial, { force: true });
  }
}

export function backupCommand(program: Command): void {
  program
    .command('backup [file]')
    .description('write a consistent copy of the database, and print its path')
    .action((given: string | undefined, _, self: Command) => {
      const dataDir = dataDirOf(globalsOf(self));
      if (!existsSync(join(dataDir, DATABASE_FILE))) {
        throw new SandtermError('NOT_FOUND', `There is no database in ${dataDir}. Name the server's with --data-dir.`);
      }
      return withDataFolder(self, async ({ config, store, audit }) => {
        const file = resolve(given ?? `sandterm-${new Date().toISOString().replace(/:|\..*/g, '')}.db`);
        await copyDatabase(store, file);
        audit.record(COMMAND_LINE, 'database.backup', { file });
        console.log(file);
        const recordings = recordingsFolderOf(config);
        if (existsSync(recordings) && readdirSync(recordings).length > 0) {
          console.error(`Recordings are not in it. To keep them, copy ${recordings}.`);
        }
        if ((await store.lookUp(tables.selectFrom('secrets').select('name').limit(1))).length) {
          const key = config.secrets.key ? 'secrets.key' : keyFileOf(config);
          console.error(
            `Users' secrets are encrypted in it. To restore them you also need ${key}: store it elsewhere.`,
          );
        }
      });
    });
}
