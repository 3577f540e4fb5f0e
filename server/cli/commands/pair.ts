// `sandterm pair`
import type { Command } from 'commander';
import { renderUnicodeCompact } from 'uqr';
import { pairingUrl } from '../../auth/pairing-key.ts';
import { addressOf, openInBrowser, withDataFolder } from '../shared.ts';

export function pairCommand(program: Command): void {
  program
    .command('pair')
    .description("print the owner's link, with a QR code if there is a public URL")
    .option('--no-open', 'do not open the link in a browser')
    .action(({ open }: { open: boolean }, self: Command) =>
      withDataFolder(self, async (folder) => {
        const { linkBase, port, publicUrl } = addressOf(folder);
        const key = await folder.pairingKey.read();
        if (publicUrl) console.error(renderUnicodeCompact(pairingUrl(publicUrl, key, port), { border: 2 }));
        console.log(pairingUrl(linkBase, key, port));
        if (open) await openInBrowser(pairingUrl(linkBase, key, port));
      }),
    );
}
