// `sandterm chat [dir]`
import type { Command } from 'commander';
import { globalsOf } from '../shared.ts';

export function chatCommand(program: Command): void {
  program
    .command('chat')
    .description(
      'chat with Claude Code, or another agent, here in the terminal, through the running server or one of its own',
    )
    .argument('[dir]', 'the folder to work in (default: ~/web-terminal-workspace)')
    .option('--backend <id>', 'an agent of chat.backends (default: claude)')
    .action(async (dir: string | undefined, { backend }: { backend?: string }, self: Command) => {
      // Loaded here, so that the other commands start quickly.
      const { runChat } = await import('../chat/run-chat.ts');
      const leaving = new AbortController();
      for (const signal of ['SIGTERM', 'SIGHUP']) process.on(signal, () => leaving.abort());
      await runChat({ ...globalsOf(self), dir, backend, signal: leaving.signal });
      process.exit(0);
    });
}
