// `sandterm ssh [-- COMMAND]`, `sandterm ssh-config`, and the proxy that both give to ssh
import type { Command } from 'commander';
import { remoteCommand, serverOf } from '../shared.ts';

const load = () => import('../remote/ssh.ts');

export function sshCommands(program: Command): void {
  remoteCommand(program, 'ssh')
    .description('open a shell or run a command in your sandbox, with your own ssh')
    .argument('[command...]', "after --: ssh's options, if any, and a command")
    .action(async (words: string[], _, self: Command) => {
      process.exit(await (await load()).runSsh(await serverOf(self), words));
    });

  remoteCommand(program, 'ssh-config')
    .description('print a Host block for ssh, scp, rsync, git and editors')
    .option('--host <name>', 'what to call the host', 'sandterm')
    .action(async ({ host }: { host: string }, self: Command) => {
      console.log(await (await load()).sshConfig(await serverOf(self), host));
    });

  remoteCommand(program, 'ssh-proxy', { hidden: true })
    .option('--owner', "use this data folder's server, even if a login is saved")
    .action(async (_, self: Command) => (await load()).proxySsh(await serverOf(self)));
}
