// `sandterm start`, the default command.
import type { Command } from 'commander';
import type { HelperServerOptions } from '../../helper-server.ts';
import { letHeapDoubleBetweenCollections } from '../heap-growth.ts';
import { watchOwnTerminal } from '../own-terminal.ts';
import { globalsOf, openInBrowser } from '../shared.ts';
import { putMainThreadFirst } from '../thread-priority.ts';

/** An engine that hangs must not hold up a shutdown for ever. */
const SHUTDOWN_TIMEOUT_MS = 8000;

type Flags = Pick<HelperServerOptions, 'port' | 'origin' | 'dev' | 'host' | 'publicUrl'> & {
  sandbox?: string;
  image?: string;
  workspace?: string;
  open: boolean;
};

async function start(command: string[], { sandbox, image, workspace, open, ...flags }: Flags, self: Command) {
  const afterDashes = process.argv.includes('--') ? process.argv.length - process.argv.indexOf('--') - 1 : 0;
  if (command.length > afterDashes) {
    self.error(
      `sandterm: unknown command "${command[0]}". See --help; to run it in the tab: sandterm -- ${command[0]}`,
    );
  }
  // A log on a full disk, or a pipe that nobody reads any more, must not end everyone's terminals.
  process.stderr.on('error', () => {});
  putMainThreadFirst();
  // Loaded here, so that the other commands start quickly.
  const { HelperServer } = await import('../../helper-server.ts');
  letHeapDoubleBetweenCollections();
  const server = new HelperServer({
    ...globalsOf(self),
    ...flags,
    sandbox: { driver: sandbox, image, workspace },
    command,
    onNotice: console.error,
  });
  const shutDown = (signal: NodeJS.Signals) => {
    // What is left undone by then, the next server finds and finishes.
    setTimeout(() => process.exit(0), SHUTDOWN_TIMEOUT_MS);
    // SIGTERM is how a service is restarted. Ctrl-C means "I am done".
    void server.stop({ keepPrograms: signal === 'SIGTERM' }).then(() => process.exit(0));
  };
  const hasTerminalGone = watchOwnTerminal();
  const starting = server.start();
  process.on('SIGHUP', async (signal) => {
    await starting.catch(() => {});
    if (hasTerminalGone()) shutDown(signal);
    else await server.reload();
  });
  const { pairingUrl, url } = await starting;
  for (const signal of ['SIGTERM', 'SIGINT']) process.on(signal, shutDown);
  console.error(`Sandterm is listening on ${url}. Open this link, and keep it to yourself:`);
  console.log(pairingUrl);
  if (open) await openInBrowser(pairingUrl);
}

export function startCommand(program: Command): void {
  program
    .command('start', { isDefault: true })
    .description('start the server and print its link (the default)')
    .usage('[options] [-- COMMAND ARGS...]')
    .argument('[command...]', 'after --: the program to run, in place of the default profile')
    .option('-p, --port <number>', 'the port (default: 7777; saved)')
    .option('-o, --origin <url>', 'a web app that may connect, or none (saved)')
    .option('--dev', 'allow the origin http://localhost:5173 (saved)')
    .option('--host <address>', 'the address to listen on (default: 127.0.0.1)')
    .option('--public-url <url>', 'the address that people use, behind a proxy')
    .option('--sandbox <driver>', 'docker, local or kubernetes (saved)')
    .option('--image <name>', 'the sandbox image')
    .option('--workspace <dir>', "a host folder to mount as the owner's /workspace")
    .option('--no-open', 'do not open the link in a browser')
    .action(start);
}
