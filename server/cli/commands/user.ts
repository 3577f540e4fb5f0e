// `sandterm user add | list | token | remove | restore`
import type { Command } from 'commander';
import type { User } from '../../auth/users.ts';
import type { DataFolder } from '../../data-folder.ts';
import { OWNER_ID } from '../../protocol/constants.ts';
import { COMMAND_LINE } from '../../store/audit.ts';
import { withDataFolder } from '../shared.ts';

async function printNewToken({ credentials, audit }: DataFolder, { id, name }: User, action: string): Promise<void> {
  console.log(await credentials.replace({ userId: id, kind: 'token', label: 'From the command line' }));
  audit.record(COMMAND_LINE, action, { user: name, userId: id });
}

export function userCommand(program: Command): void {
  const user = program.command('user').description('manage the people who may sign in with a token');

  user
    .command('add <name>')
    .description('add a user, and print their token')
    .option('--admin', 'let them manage users and sandboxes')
    .action((name: string, { admin }: { admin?: boolean }, self: Command) =>
      withDataFolder(self, async (folder) => printNewToken(folder, await folder.users.add(name, admin), 'user.add')),
    );

  user
    .command('list')
    .description('list the users: name, role and id, with tabs between')
    .action((_, self: Command) =>
      withDataFolder(self, ({ users }) => {
        for (const { id, name, admin, removedAt } of users.list()) {
          if (id !== OWNER_ID && !removedAt) console.log([name, admin ? 'admin' : 'user', id].join('\t'));
        }
      }),
    );

  user
    .command('token <name>')
    .description('print a new token, and revoke their earlier ones')
    .action((name: string, _, self: Command) =>
      withDataFolder(self, (folder) => printNewToken(folder, folder.users.byName(name), 'user.token')),
    );

  user
    .command('remove <name>')
    .description('remove a user and stop their sandbox; their files stay until an admin purges them')
    .action((name: string, _, self: Command) =>
      withDataFolder(self, async ({ users, audit }) => {
        const removed = users.byName(name);
        await users.remove(removed.id);
        audit.record(COMMAND_LINE, 'user.remove', { user: removed.name, userId: removed.id });
      }),
    );

  user
    .command('restore <name>')
    .description('let a removed user in again, and print a new token if they sign in with one')
    .action((name: string, _, self: Command) =>
      withDataFolder(self, async (folder) => {
        const restored = folder.users.byName(name, { removed: true });
        await folder.users.restore(restored.id);
        folder.audit.record(COMMAND_LINE, 'user.restore', { user: restored.name, userId: restored.id });
        if (!restored.issuer) await printNewToken(folder, restored, 'user.token');
      }),
    );
}
