// `sandterm reset-key`
import type { Command } from 'commander';
import { pairingUrl } from '../../auth/pairing-key.ts';
import { COMMAND_LINE } from '../../store/audit.ts';
import { addressOf, withDataFolder } from '../shared.ts';

export function resetKeyCommand(program: Command): void {
  program
    .command('reset-key')
    .description('replace the pairing key, and sign out everything that used the old one')
    .action((_, self: Command) =>
      withDataFolder(self, async (folder) => {
        const { linkBase, port } = addressOf(folder);
        const key = await folder.pairingKey.reset();
        folder.audit.record(COMMAND_LINE, 'key.reset');
        console.error('The old key no longer works. The new link is:');
        console.log(pairingUrl(linkBase, key, port));
      }),
    );
}
