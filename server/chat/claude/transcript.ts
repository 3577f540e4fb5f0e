// Reads the lines of a transcript of Claude Code's into the messages of a chat. Any program in the sandbox can write one.

import { stripVTControlCharacters } from 'node:util';
import { z } from 'zod';
import { ImageSchema } from '../../protocol/chat.ts';
import { MAX_IMAGES_PER_MESSAGE, MAX_MESSAGE_CHARS } from '../../protocol/chat-constants.ts';
import type { AgentEvent, PastMessage } from '../backend.ts';
import { note, titleFrom } from '../drafts.ts';
import { maybe, parseAs } from '../lenient.ts';
import { parseFrame } from './frames.ts';
import { fromAssistant, fromSystem, fromUser } from './translate.ts';

/** The newest are kept. Most hold no message. */
const MAX_ENTRIES = 100_000;
const TITLE_CHARS = 100;

const [id, text, flag] = [maybe(z.string().max(200)), maybe(z.string()), maybe(z.boolean())];
const block = z.looseObject({ type: z.string(), text, source: maybe(z.object({ media_type: text, data: text })) });
const content = z.union([
  z.string().transform((text): z.infer<typeof block>[] => [{ type: 'text', text }]),
  z.array(block),
]);

const LineSchema = z.object({
  type: z.string(),
  subtype: id,
  uuid: id,
  parentUuid: id,
  /** Across a compaction, where the chain of parents starts again. */
  logicalParentUuid: id,
  timestamp: maybe(z.iso.datetime().transform(Date.parse)),
  cwd: maybe(z.string().regex(/^[^\0]{1,4096}$/)),
  isSidechain: flag,
  isMeta: flag,
  isCompactSummary: flag,
  message: maybe(z.object({ content })),
  toolUseResult: z.unknown().optional(),
  /** Of the type `queued_command`: what the user wrote during a turn. */
  attachment: maybe(z.object({ type: z.literal('queued_command'), commandMode: z.literal('prompt'), prompt: content })),
  customTitle: text,
  aiTitle: text,
  lastPrompt: text,
});
type Line = z.infer<typeof LineSchema>;

interface Entry {
  parent?: string;
  messages: PastMessage[];
}

const parseLine = (line: string) =>
  line.endsWith('}') || line.endsWith('}\r') ? parseAs(LineSchema, line) : undefined;

function tagged(text: string, tag: string): string | undefined {
  const start = text.indexOf(`<${tag}>`);
  const end = text.indexOf(`</${tag}>`, start);
  return start === -1 || end === -1 ? undefined : text.slice(start + tag.length + 2, end).trim();
}

/** Commands and their output are stored as the user's words, in tags. */
function fromPrompt(blocks: z.infer<typeof content>): AgentEvent[] {
  const texts = blocks.flatMap(({ type, text }) => (type === 'text' && text ? text : []));
  let text = texts.filter((each) => !each.startsWith('<system-reminder>')).join('\n');
  if (/^<(local-command|bash)-std|^<task-notification>|^\[Request interrupted/.test(text)) {
    const output = stripVTControlCharacters((tagged(text, 'summary') ?? text).slice(0, 4000));
    const plain = output.replace(/<\/?(local-command|bash)-std(out|err)>/g, '\n').trim();
    return plain ? [note(plain)] : [];
  }
  if (text.startsWith('<command-'))
    text = `${tagged(text, 'command-name') ?? ''} ${tagged(text, 'command-args') ?? ''}`.trim();
  else if (text.startsWith('<bash-input>')) text = `!${tagged(text, 'bash-input') ?? ''}`;
  const images = blocks
    .flatMap(
      ({ source }) => (source && ImageSchema.safeParse({ mediaType: source.media_type, data: source.data }).data) ?? [],
    )
    .slice(0, MAX_IMAGES_PER_MESSAGE);
  if (!text && !images.length) return [];
  return [{ type: 'message', message: { role: 'user', text: text.slice(0, MAX_MESSAGE_CHARS) }, images }];
}

export class Transcript {
  /** Where it began. Later lines follow the shell's `cd`. */
  cwd?: string;
  updatedAt?: number;
  isCut = false;
  private readonly titles: { custom?: string; made?: string; first?: string; last?: string } = {};
  private entries: [uuid: string, entry: Entry][] = [];
  private readonly openCalls = new Map<string | undefined, string | undefined>();

  /** Empty if nothing but commands such as /clear was ever written in it. */
  get title(): string {
    const { custom, made, first, last } = this.titles;
    return titleFrom(custom || made || first || last || '', TITLE_CHARS);
  }

  read(text: string): void {
    const line = parseLine(text);
    if (!line || line.isSidechain) return;
    const { titles } = this;
    this.cwd ??= line.cwd;
    this.updatedAt = line.timestamp ?? this.updatedAt;
    titles.custom = line.customTitle ?? titles.custom;
    titles.made = line.aiTitle ?? titles.made;
    titles.last = line.lastPrompt ?? titles.last;
    if (!line.uuid) return;
    const messages: PastMessage[] = [];
    for (const event of this.eventsOf(line)) {
      if (event.type !== 'message') continue;
      const { message, images } = event;
      if (message.role === 'tool_use') this.openCalls.set(message.toolUseId, message.toolName);
      if (message.role === 'user' && !message.text.startsWith('/')) titles.first ||= message.text;
      const valid = images?.flatMap((image) => ImageSchema.safeParse(image).data ?? []);
      messages.push({ message, images: valid?.slice(0, MAX_IMAGES_PER_MESSAGE), createdAt: line.timestamp });
    }
    this.entries.push([line.uuid, { parent: line.parentUuid ?? line.logicalParentUuid, messages }]);
    if (this.entries.length < MAX_ENTRIES * 2) return;
    this.entries = this.entries.slice(MAX_ENTRIES);
    this.isCut = true;
  }

  /**
   * A rewind leaves the abandoned turns in the file: each begins with a prompt that forks off the line to the last entry.
   * Parallel tool calls fork too, and they stay.
   */
  messages(): PastMessage[] {
    const entries = new Map(this.entries);
    const live = new Set<string | undefined>();
    for (let uuid = this.entries.at(-1)?.[0]; !live.has(uuid); ) {
      live.add(uuid);
      const entry = uuid === undefined ? undefined : entries.get(uuid);
      if (entry) uuid = entry.parent;
    }
    const abandoned = new Set<string | undefined>();
    const forks = new Set(live);
    return [...entries].flatMap(([uuid, { parent, messages }]) => {
      if (live.has(uuid)) return messages;
      const isPrompt = messages[0]?.message.role === 'user';
      if (abandoned.has(parent) || (isPrompt && forks.has(parent))) abandoned.add(uuid);
      else if (forks.has(parent)) forks.add(uuid);
      return abandoned.has(uuid) ? [] : messages;
    });
  }

  private eventsOf({ type, subtype, message, attachment, toolUseResult, ...line }: Line): AgentEvent[] {
    if (line.isMeta || line.isCompactSummary) return [];
    if (attachment) return fromPrompt(attachment.prompt);
    if (type === 'system' && subtype === 'compact_boundary') return fromSystem({ type, subtype });
    if (!message) return [];
    if (type === 'user' && !message.content.some(({ type }) => type === 'tool_result'))
      return fromPrompt(message.content);
    const frame = parseFrame(JSON.stringify({ type, message, tool_use_result: toolUseResult }));
    if (frame?.type === 'assistant') return fromAssistant(frame);
    return frame?.type === 'user' ? fromUser(frame, (id) => ({ toolName: this.openCalls.get(id) })) : [];
  }
}
