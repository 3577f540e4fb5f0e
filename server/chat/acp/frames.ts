// What an ACP agent may say, checked and bounded: it runs in the sandbox. An optional part that is malformed is dropped.

import type { PermissionOption, SessionUpdate } from '@agentclientprotocol/sdk';
import { z } from 'zod';
import { maybe, parseAs } from '../lenient.ts';

const MAX_CHOICES = 1000;
const MAX_COMMANDS = 200;
const MAX_PARTS = 1000;

/** The first `max` entries, less those that are malformed or of a kind that came after this was written. */
const listOf = <Schema extends z.ZodType>(schema: Schema, max = MAX_PARTS) =>
  z.array(z.unknown()).transform((all) => all.slice(0, max).flatMap((each) => schema.safeParse(each).data ?? []));
const id = z.string().max(200);
const label = z.string().transform((text) => text.slice(0, 200));
const count = z.int().nonnegative();
const RpcIdSchema = z.union([id, z.number()]);
export type RpcId = z.infer<typeof RpcIdSchema>;

const MessageSchema = z.object({
  id: maybe(RpcIdSchema),
  method: maybe(z.string()),
  params: z.unknown().optional(),
  result: z.unknown().optional(),
  error: z
    .object({ code: z.int(), message: z.string() })
    .nullish()
    .catch({ code: -32603, message: 'It gave no reason.' }),
});
export type Message = z.infer<typeof MessageSchema>;

export const parseMessage = (line: string) => parseAs(MessageSchema, line);

const BlockSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('text'), text: z.string() }),
  z.object({ type: z.literal('image'), mimeType: z.string(), data: z.string() }),
  z.object({ type: z.literal('resource_link'), uri: z.string() }),
  z.object({ type: z.literal('resource'), resource: z.object({ uri: z.string(), text: maybe(z.string()) }) }),
]);
export type Block = z.infer<typeof BlockSchema>;

const DiffSchema = z.object({
  type: z.literal('diff'),
  path: z.string().max(4096),
  oldText: maybe(z.string()),
  newText: z.string(),
});
export type Diff = z.infer<typeof DiffSchema>;

const ToolUpdateSchema = z.object({
  toolCallId: id,
  kind: maybe(id),
  status: maybe(id),
  name: maybe(label),
  title: maybe(label),
  content: maybe(listOf(z.union([DiffSchema, z.object({ type: z.literal('content'), content: BlockSchema })]))),
  locations: maybe(listOf(z.object({ path: z.string().max(4096) }), 1)),
  rawInput: maybe(z.record(z.string(), z.unknown())),
  /** OpenCode calls a command that failed `completed`, and has its exit code here: null if it was cut short. */
  rawOutput: maybe(z.object({ metadata: z.object({ exit: z.number().nullable() }) })),
});
export type ToolUpdate = z.infer<typeof ToolUpdateSchema>;

export const PlanSchema = listOf(
  z.object({ content: z.string(), status: z.enum(['pending', 'in_progress', 'completed']) }),
);

const choice = z.object({ value: id, name: label });
const ConfigOptionsSchema = listOf(
  z.object({
    id,
    category: maybe(id),
    currentValue: id,
    options: listOf(
      z.union([choice, z.object({ options: listOf(choice) }).transform(({ options }) => options)]),
    ).transform((all) => all.flat().slice(0, MAX_CHOICES)),
  }),
  100,
);

/** The answer to a request that opens a session, or changes one of its settings. */
export const SessionSchema = z
  .object({
    sessionId: maybe(id.min(1)),
    configOptions: maybe(ConfigOptionsSchema),
    modes: maybe(z.object({ currentModeId: id, availableModes: listOf(z.object({ id, name: label }), MAX_CHOICES) })),
  })
  .catch({});
export type SessionAnswer = z.infer<typeof SessionSchema>;

const present = maybe(z.object({}));
export const GreetingSchema = z
  .object({
    protocolVersion: maybe(z.number()),
    agentCapabilities: maybe(
      z.object({
        loadSession: maybe(z.boolean()),
        promptCapabilities: maybe(z.object({ image: maybe(z.boolean()) })),
        sessionCapabilities: maybe(z.object({ resume: present })),
      }),
    ),
  })
  .catch({});

const update = <Kind extends SessionUpdate['sessionUpdate'], Shape extends z.ZodRawShape>(kind: Kind, shape: Shape) =>
  z.object({ sessionUpdate: z.literal(kind), ...shape });
const CommandSchema = z.object({ name: id, description: label.catch(''), input: maybe(z.object({ hint: label })) });

export const NotificationSchema = z.object({
  sessionId: id,
  update: z.discriminatedUnion('sessionUpdate', [
    update('agent_message_chunk', { content: BlockSchema, messageId: maybe(id) }),
    update('agent_thought_chunk', {}),
    update('tool_call', ToolUpdateSchema.shape),
    update('tool_call_update', ToolUpdateSchema.shape),
    update('plan', { entries: PlanSchema }),
    update('usage_update', {
      used: count,
      size: maybe(count),
      cost: maybe(z.object({ amount: z.number(), currency: z.literal('USD') })),
    }),
    update('available_commands_update', { availableCommands: listOf(CommandSchema, MAX_COMMANDS) }),
    update('current_mode_update', { currentModeId: id }),
    update('config_option_update', { configOptions: ConfigOptionsSchema }),
  ]),
});
export type Update = z.infer<typeof NotificationSchema>['update'];

const OptionSchema = z.object({
  optionId: id,
  kind: z.enum(['allow_once', 'allow_always', 'reject_once', 'reject_always']),
}) satisfies z.ZodType<Omit<PermissionOption, 'name'>>;
export const AskSchema = z.object({ toolCall: ToolUpdateSchema, options: listOf(OptionSchema) });
export type Ask = z.infer<typeof AskSchema>;

export const WithdrawalSchema = z.object({ requestId: RpcIdSchema });
export const TurnEndSchema = z.object({ stopReason: label }).catch({ stopReason: 'end_turn' });
