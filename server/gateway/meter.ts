// Reads the token counts out of a Messages reply as it passes, whether that is a stream of events or one JSON body.
import { StringDecoder } from 'node:string_decoder';
import { z } from 'zod';
import type { TokenCounts } from './ledger.ts';

/** One event, or one whole reply. The longest output that a model can give is under a tenth of this. */
const MAX_DOCUMENT_CHARS = 16 * 1024 * 1024;
const CHARS_PER_TOKEN = 4;

const count = z.int().nonnegative().nullish();
const CountsSchema = z.object({
  input_tokens: count,
  output_tokens: count,
  cache_creation_input_tokens: count,
  cache_read_input_tokens: count,
});
/** A request can take several rounds of a model. The counts beside `iterations` leave some out, such as a compaction. */
const UsageSchema = CountsSchema.extend({ iterations: z.array(CountsSchema).nullish().catch(undefined) });
const piece = z.string().default('');
const DocumentSchema = z.object({
  usage: UsageSchema.nullish(),
  message: z.object({ usage: UsageSchema }).optional(),
  delta: z.object({ text: piece, thinking: piece, partial_json: piece }).optional(),
});

function parse(json: string): z.infer<typeof DocumentSchema> {
  try {
    return DocumentSchema.parse(JSON.parse(json));
  } catch {
    return {};
  }
}

export class Meter {
  private counts?: TokenCounts;
  private rounds: z.infer<typeof CountsSchema>[] = [];
  /** Output since the last report of usage. */
  private uncountedChars = 0;
  private pending = '';
  private readonly decoder = new StringDecoder();

  constructor(private readonly isStream: boolean) {}

  get hasCounts(): boolean {
    return this.counts !== undefined;
  }

  /** Of an event or a reply that is not whole yet. */
  get heldChars(): number {
    return this.pending.length;
  }

  /** Throws past the size limit, so that nothing goes through uncounted. */
  write(bytes: Buffer): void {
    const text = this.decoder.write(bytes);
    const [first = '', ...rest] = this.isStream ? text.split('\n') : [text];
    const lines = [this.pending + first, ...rest];
    this.pending = lines.pop() ?? '';
    for (const line of lines) if (line.startsWith('data:')) this.read(line.slice('data:'.length));
    if (this.pending.length > MAX_DOCUMENT_CHARS) throw new Error('a reply or an event of more than 16 MiB');
  }

  /** A stream reports its output only at the end, so that of an unfinished one is estimated from its length. */
  finish(): TokenCounts | undefined {
    if (!this.isStream) this.read(this.pending);
    const estimate = Math.ceil(this.uncountedChars / CHARS_PER_TOKEN);
    return this.counts && { ...this.counts, outputTokens: this.counts.outputTokens + estimate };
  }

  private read(json: string): void {
    const { message, usage = message?.usage, delta } = parse(json);
    if (delta) this.uncountedChars += delta.text.length + delta.thinking.length + delta.partial_json.length;
    if (!usage) return;
    // Each report is a running total, and leaves out what has not changed.
    this.rounds = usage.iterations ?? this.rounds;
    const total = (name: keyof z.infer<typeof CountsSchema>, before = 0) => {
      const ofAllRounds = this.rounds.reduce((sum, round) => sum + (round[name] ?? 0), 0);
      return Math.max(usage[name] ?? before, ofAllRounds);
    };
    this.counts = {
      inputTokens: total('input_tokens', this.counts?.inputTokens),
      outputTokens: total('output_tokens', this.counts?.outputTokens),
      cacheWriteTokens: total('cache_creation_input_tokens', this.counts?.cacheWriteTokens),
      cacheReadTokens: total('cache_read_input_tokens', this.counts?.cacheReadTokens),
    };
    this.uncountedChars = 0;
  }
}
