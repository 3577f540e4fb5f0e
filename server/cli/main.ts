#!/usr/bin/env node
// The `sandterm` command.
import { Command } from 'commander';
import { VERSION } from '../package.ts';
import { SandtermError, userError } from '../protocol/errors.ts';
import { attachCommand } from './commands/attach.ts';
import { backupCommand } from './commands/backup.ts';
import { chatCommand } from './commands/chat.ts';
import { doctorCommand } from './commands/doctor.ts';
import { forwardCommand } from './commands/forward.ts';
import { loginCommands } from './commands/login.ts';
import { pairCommand } from './commands/pair.ts';
import { reloadCommand } from './commands/reload.ts';
import { resetKeyCommand } from './commands/reset-key.ts';
import { sshCommands } from './commands/ssh.ts';
import { startCommand } from './commands/start.ts';
import { userCommand } from './commands/user.ts';

const program = new Command('sandterm')
  .description('Any CLI in a browser tab, in one sandbox per user.')
  .version(VERSION)
  .option('--data-dir <dir>', 'where the database and the pairing key are kept')
  .option('--config <file>', 'the config file (default: sandterm.yaml, here or in the data folder)')
  .configureHelp({ showGlobalOptions: true });

startCommand(program);
reloadCommand(program);
pairCommand(program);
resetKeyCommand(program);
chatCommand(program);
loginCommands(program);
attachCommand(program);
forwardCommand(program);
sshCommands(program);
userCommand(program);
backupCommand(program);
doctorCommand(program);

// What follows `--` is the program to run, even if it shares its name with a command.
const end = process.argv.indexOf('--');
const named = process.argv.slice(2, end).some((word) => program.commands.some((command) => command.name() === word));
const argv = end === -1 || named ? process.argv : process.argv.toSpliced(2, 0, 'start');

try {
  await program.parseAsync(argv);
} catch (error) {
  const told = userError(error);
  console.error(error instanceof SandtermError || told.code !== 'INTERNAL' ? `sandterm: ${told.message}` : error);
  process.exit(1);
}
