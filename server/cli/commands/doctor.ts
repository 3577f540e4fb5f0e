// `sandterm doctor`
import type { Command } from 'commander';
import { withDataFolder } from '../shared.ts';

export function doctorCommand(program: Command): void {
  program
    .command('doctor')
    .description(
      'check the engine, the image, the supervisor, Claude Code, the network, templates, the gateway, the port, the public URL, previews and sign-in, and name each fix',
    )
    .action((_, self: Command) =>
      withDataFolder(self, async (folder) => {
        const [
          { checkAddresses },
          { checkGateway },
          { checkNetwork },
          { checkPreviews },
          { checkSandbox },
          { checkSignIn },
          { checkEveryTemplate },
        ] = await Promise.all([
          import('../doctor/addresses.ts'),
          import('../doctor/gateway.ts'),
          import('../doctor/network.ts'),
          import('../doctor/previews.ts'),
          import('../doctor/sandbox.ts'),
          import('../doctor/sign-in.ts'),
          import('../doctor/templates.ts'),
        ]);
        // The report says in words what the log would.
        folder.log.level = 'silent';
        const sandbox = checkSandbox(folder, console.error);
        for (const findings of [
          sandbox,
          checkNetwork(folder),
          checkEveryTemplate(folder, console.error),
          checkGateway(folder),
          checkAddresses(folder),
          checkPreviews(folder),
          checkSignIn(folder),
        ]) {
          for await (const { topic, said, fix, isOptional } of findings) {
            console.log(`${(fix ? (isOptional ? 'note' : 'FAIL') : 'ok').padEnd(6)}${topic}: ${said}`);
            if (fix) console.log(`      Fix: ${fix}`);
            if (fix && !isOptional) process.exitCode = 1;
          }
        }
      }),
    );
}
