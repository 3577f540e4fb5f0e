// The frames of /ws, in the plain protocol and in sandterm.v1. docs/terminal-protocol.md describes them.
import { z } from 'zod';
import { MAX_COLS, MAX_ROWS } from './constants.ts';
import { RecordingNoticeSchema } from './recordings.ts';

const dimension = (max: number) => {
  const error = `must be a whole number from 1 to ${max}`;
  return z.int({ error }).min(1, { error }).max(max, { error });
};
const digits = z.string().regex(/^\d+$/, 'must be a whole number').transform(Number);

export const SizeSchema = z.object({ cols: dimension(MAX_COLS), rows: dimension(MAX_ROWS) });
export type Size = z.infer<typeof SizeSchema>;

export const TerminalQuerySchema = z.object({
  profile: z.string().max(100).optional(),
  terminal: z.string().max(100).optional(),
  cols: digits.pipe(SizeSchema.shape.cols).optional(),
  rows: digits.pipe(SizeSchema.shape.rows).optional(),
  /** A random name that one client keeps across reconnects, so that its input is applied exactly once. */
  client: z.string().max(100).optional(),
  /** `recording`: the client shows that notice. One that does not say so gets it as a warning too. */
  shows: z.string().max(100).optional(),
});
export type TerminalQuery = z.infer<typeof TerminalQuerySchema>;

const color = z.string().regex(/^#[0-9a-f]{6}$/i, 'must be #rrggbb');
const input = z.object({ type: z.literal('input'), data: z.string() });
const resize = SizeSchema.extend({ type: z.literal('resize') });

export const PlainClientFrameSchema = z.discriminatedUnion('type', [input, resize]);

export const TerminalClientFrameSchema = z.discriminatedUnion('type', [
  input,
  resize,
  z.object({ type: z.literal('ack'), bytes: z.int().nonnegative() }),
  z.object({ type: z.literal('kill') }),
  z.object({ type: z.literal('ping') }),
  /** The viewer's theme, which programs may ask the terminal about. */
  z.object({ type: z.literal('colors'), foreground: color, background: color }),
]);
export type TerminalClientFrame = z.infer<typeof TerminalClientFrameSchema>;

export const TerminalServerFrameSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('status'), message: z.string() }),
  SizeSchema.extend({
    type: z.literal('attached'),
    terminalId: z.string(),
    readOnly: z.boolean(),
    /** Input received from this `client` so far, over all of its sockets. */
    inputBytes: z.int(),
    /** Changes when that count starts again from zero, as after a restart of the server. */
    inputEpoch: z.string(),
    /** Present while the terminal is recorded. A client must show it. */
    recording: RecordingNoticeSchema.optional(),
  }),
  z.object({ type: z.literal('recording'), recording: RecordingNoticeSchema.optional() }),
  SizeSchema.extend({ type: z.literal('size') }),
  z.object({
    type: z.literal('repaint'),
    /** So many of the binary bytes that follow replace all that is shown, and are not new output. */
    bytes: z.int(),
    /** This one is the screen alone, and a later one brings the scrollback. */
    scrollbackFollows: z.boolean(),
  }),
  /** `reason` and `message` are set when something other than the program ended it. */
  z.object({ type: z.literal('exit'), code: z.int(), reason: z.string().optional(), message: z.string().optional() }),
  z.object({ type: z.literal('error'), code: z.string(), message: z.string() }),
  z.object({ type: z.literal('pong'), inputBytes: z.int() }),
]);
export type TerminalServerFrame = z.infer<typeof TerminalServerFrameSchema>;
