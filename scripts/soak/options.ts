// The soak's command line.
import { InvalidArgumentError, Option, program } from 'commander';

export interface Options {
  users: number;
  terminals: number;
  chats: number;
  pause: number;
  memory: number;
  kills: number;
  minutes: number;
  rounds: number;
  seed: number;
  exec: 'pty' | 'api';
}

/** Waits that suit this many terminals are stretched for more. */
export const USUAL_TERMINALS = 200;

function aboveZero(text: string): number {
  if (Number(text) > 0) return Number(text);
  throw new InvalidArgumentError('Give a number above 0.');
}

export function readOptions(): Options {
  const options = program
    .name('npm run soak --')
    .option('--users <count>', 'each has a sandbox', aboveZero, 20)
    .option('--terminals <count>', 'over all users', aboveZero, USUAL_TERMINALS)
    .option('--chats <count>', 'users who chat; the others are behind the allow-list', aboveZero, 10)
    .option('--pause <seconds>', "the mean between a terminal's lines", aboveZero, 3)
    .option('--memory <MiB>', "the cap on the server's memory", aboveZero, 2048)
    .option('--kills <count>', 'of the server', aboveZero, 200)
    .option('--minutes <count>', 'of the other faults, at least', aboveZero, 10)
    .option('--rounds <count>', 'of the other faults', aboveZero, 2)
    .option('--seed <number>', 'of the random choices', aboveZero, 1)
    .addOption(new Option('--exec <way>', 'sandbox.docker.exec').choices(['pty', 'api']).default('pty'))
    .parse()
    .opts<Options>();
  if (options.terminals < 4 * options.users) program.error('Each user needs 4 terminals, one of each kind.');
  if (options.chats >= options.users) program.error('Give fewer chats than users, or nobody uses the allow-list.');
  return options;
}
