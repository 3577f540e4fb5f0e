// The commands and skills that Claude Code offers in a folder, asked of a process that does nothing else.

import { z } from 'zod';
import { type SlashCommand, SlashCommandSchema } from '../../protocol/chat-finding.ts';
import { SandtermError } from '../../protocol/errors.ts';
import type { SpawnedProcess } from '../../sandbox/process.ts';
import { parseAs } from '../lenient.ts';
import { readLines } from '../lines.ts';

/** Typing a slash must leave no transcript, and run none of the project's hooks or MCP servers. */
export const ASK_ONLY_FLAGS = [
  '--no-session-persistence',
  '--strict-mcp-config',
  '--settings={"disableAllHooks":true}',
];
const TIMEOUT_MS = 30_000;
const REQUEST = { type: 'control_request', request_id: 'commands', request: { subtype: 'initialize' } };

const CommandSchema = SlashCommandSchema.extend({ menuDescription: z.string().optional() });
const AnswerSchema = z.object({ response: z.object({ response: z.object({ commands: z.array(z.unknown()) }) }) });

function commandsIn(line: string): SlashCommand[] | undefined {
  return parseAs(AnswerSchema, line)?.response.response.commands.flatMap((each) => {
    const command = CommandSchema.safeParse(each).data;
    // Such a name is for Claude Code's own use.
    if (!command || command.name.startsWith('__')) return [];
    return { ...command, description: command.menuDescription ?? command.description };
  });
}

export async function askForCommands(process: SpawnedProcess): Promise<SlashCommand[]> {
  const timer = setTimeout(() => void process.end(), TIMEOUT_MS);
  let commands: SlashCommand[] | undefined;
  process.input.write(`${JSON.stringify(REQUEST)}\n`);
  try {
    await readLines(
      process.output,
      (line) => {
        if (commands) return;
        commands = commandsIn(line);
        // It leaves by itself, and so is never cut off while it writes its settings.
        if (commands) process.input.end();
      },
      process.memory,
    );
  } finally {
    clearTimeout(timer);
    void process.end();
  }
  if (commands) return commands;
  throw new SandtermError(
    'SANDBOX_UNAVAILABLE',
    `Claude Code did not list its commands. ${process.errorText()}`.trim(),
  );
}
