// What `/` and `@` offer in a folder.
import type { SlashCommand } from '../protocol/chat-finding.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';
import type { Backend } from './backend.ts';
import type { Folders } from './folders.ts';
import { Lookups } from './lookups.ts';
import { bestPaths, type Listing, listPaths } from './paths.ts';

/** Long enough for the keys of one word, and short enough that a new file or skill is soon there. */
const KEEP_MS = 5000;
const MAX_COMMANDS = 1000;
const MAX_ALIASES = 10;
const MAX_TEXT_CHARS = 200;
const COMMAND_NAME = /^[^\s\p{C}]{1,200}$/u;

function bounded(commands: SlashCommand[]): SlashCommand[] {
  const named = commands.filter(({ name }) => COMMAND_NAME.test(name)).slice(0, MAX_COMMANDS);
  return named.map(({ name, description, argumentHint, aliases }) => ({
    name,
    description: description.slice(0, MAX_TEXT_CHARS),
    argumentHint: argumentHint?.slice(0, MAX_TEXT_CHARS) || undefined,
    aliases: aliases?.filter((alias) => COMMAND_NAME.test(alias)).slice(0, MAX_ALIASES),
  }));
}

export class Completions {
  private readonly commandLists = new Lookups<SlashCommand[]>('listing commands', KEEP_MS);
  private readonly listings = new Lookups<Listing>('listing files', KEEP_MS);

  constructor(private readonly folders: Folders) {}

  async commands(sandbox: Sandbox, backend: Backend, cwd: string): Promise<SlashCommand[]> {
    return this.commandLists.get(sandbox, `${backend.id} ${cwd}`, async () =>
      bounded((await backend.commands?.(sandbox, await this.folders.resolve(sandbox, cwd))) ?? []),
    );
  }

  async paths(sandbox: Sandbox, cwd: string, query: string) {
    const list = async () => listPaths(sandbox, await this.folders.resolve(sandbox, cwd));
    const listing = await this.listings.get(sandbox, cwd, list);
    return { paths: bestPaths(listing, query), isPartial: listing.isPartial };
  }
}
