// `sandterm login URL` and `sandterm logout`
import type { Command } from 'commander';

export function loginCommands(program: Command): void {
  program
    .command('login')
    .description('sign in to a server through the browser, for attach, forward and ssh')
    .argument('<url>', "the server's address")
    .option('--no-open', 'do not open the page in a browser')
    .action(async (url: string, options: { open: boolean }) =>
      (await import('../remote/login.ts')).login(url, options),
    );

  program
    .command('logout')
    .description('revoke the saved login, and forget it')
    .action(async () => (await import('../remote/login.ts')).logout());
}
