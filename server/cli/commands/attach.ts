// `sandterm attach [ID]`
import type { Command } from 'commander';
import { remoteCommand, serverOf } from '../shared.ts';

export function attachCommand(program: Command): void {
  remoteCommand(program, 'attach')
    .description('show one of your terminals here; Ctrl-] and then d detaches')
    .argument('[id]', "the terminal's id or name (default: the newest that runs, or else a new one)")
    .option('--new', 'start a new terminal')
    .option('--list', 'list your terminals')
    .action(async (wanted: string | undefined, options: { new?: boolean; list?: boolean }, self: Command) => {
      if (wanted && options.new) self.error('sandterm: give an id or --new, not both.');
      const server = await serverOf(self);
      const { attach, chooseTerminal, describeTerminal, listTerminals } = await import('../remote/attach.ts');
      const terminals = await listTerminals(server);
      if (!options.list)
        process.exit(await attach(server, options.new ? undefined : chooseTerminal(terminals, wanted)));
      for (const terminal of terminals) console.log(describeTerminal(terminal));
    });
}
