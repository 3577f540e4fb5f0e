// `sandterm forward [LOCAL:]PORT...`
import type { Command } from 'commander';
import { remoteCommand, serverOf } from '../shared.ts';

export function forwardCommand(program: Command): void {
  remoteCommand(program, 'forward')
    .description("reach ports of your sandbox on this machine's loopback")
    .argument('<[local:]port...>', 'such as 3000, or 15432:5432; a local port of 0 picks a free one')
    .action(async (routes: string[], _, self: Command) => {
      const { forward } = await import('../remote/forward.ts');
      await forward(await serverOf(self), routes);
    });
}
