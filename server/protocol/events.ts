// The frames of `/events`. docs/events.md describes them.
import { z } from 'zod';
import { MeSchema, SandboxInfoSchema, TerminalInfoSchema } from './api.ts';
import { ChatSchema } from './chat.ts';
import { EgressSchema } from './egress.ts';
import { PortInfoSchema } from './previews.ts';
import { SecretListSchema, UserSettingsSchema } from './settings.ts';
import { SetupSchema } from './setup.ts';

const frame = <Type extends string, Shape extends z.ZodRawShape>(type: Type, shape: Shape) =>
  z.object({ type: z.literal(type), ...shape });

/** Whether the page is on show, and how long ago its user last touched it. Web Push is quiet while they look. */
const PresenceSchema = frame('presence', { isVisible: z.boolean(), idleMs: z.number().nonnegative() });
export type PresenceReport = z.infer<typeof PresenceSchema>;

export const EventsClientFrameSchema = z.discriminatedUnion('type', [frame('ping', {}), PresenceSchema]);

/** Each holds the whole present value of its kind, so a client keeps the newest and can miss nothing. */
export const EventSchema = z.discriminatedUnion('type', [
  frame('me', { me: MeSchema }),
  /** `stopsInMs` is given only while `stopsSoon`. */
  frame('sandbox', { sandbox: SandboxInfoSchema }),
  /** The chats in which an agent works, also in the background, or waits for an answer. */
  frame('chats', { busy: z.array(ChatSchema.pick({ id: true, state: true, hasBackgroundWork: true })) }),
  frame('terminals', { terminals: z.array(TerminalInfoSchema) }),
  /** When the user's programs last came to rest, and so may have changed files. 0 if not since the server started. */
  frame('activity', { at: z.int() }),
  /** `sshKeyAt` changes when the user asks for an ssh key. */
  frame('settings', { settings: UserSettingsSchema, ...SecretListSchema.shape, sshKeyAt: z.int() }),
  /** The newest setup, dotfiles and clone. */
  frame('setup', SetupSchema.shape),
  /** For those who may use previews. */
  frame('ports', { ports: z.array(PortInfoSchema) }),
  /** Only under `network: allowlist`, as is the next. */
  frame('egress', EgressSchema.shape),
  /** For admins: it changes with anyone's rules or refusals. */
  frame('egress.all', { revision: z.int() }),
  /** For admins: it changes with anyone's disk use. */
  frame('disk.all', { revision: z.int() }),
  /** For admins: how many are running, over all users. */
  frame('totals', { sandboxes: z.int(), terminals: z.int() }),
]);
export type ServerEvent = z.infer<typeof EventSchema>;
export type EventKind = ServerEvent['type'];
export type EventOf<Kind extends EventKind> = Extract<ServerEvent, { type: Kind }>;

export const EventsServerFrameSchema = z.discriminatedUnion('type', [...EventSchema.options, frame('pong', {})]);
export type EventsServerFrame = z.infer<typeof EventsServerFrameSchema>;
