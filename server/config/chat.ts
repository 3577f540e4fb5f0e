// The `chat` section: how long an idle agent is kept, and the agents beside the built-in one.
import { z } from 'zod';
import { DEFAULT_BACKEND } from '../protocol/chat-constants.ts';
import { choice, command, duration, text, variables } from './values.ts';

const BackendSchema = z.strictObject({
  protocol: choice('acp'),
  command: command('[opencode, acp]'),
  name: text.max(40).optional(),
  env: variables.default({}),
});
export type BackendSettings = z.output<typeof BackendSchema>;

const BackendsSchema = z
  .record(
    z.string().refine((id) => /^\p{L}[\p{L}\d._-]{0,39}$/u.test(id)),
    BackendSchema,
    { error: 'write NAME: { protocol: acp, command: [...] } entries, each name one word that begins with a letter' },
  )
  .refine(
    (backends) => Object.keys(backends).every((id) => id.toLowerCase() !== DEFAULT_BACKEND),
    `${DEFAULT_BACKEND} is built in; choose another name`,
  );

export const ChatSettingsSchema = z.strictObject({
  keepWarm: duration.prefault('10m'),
  backends: BackendsSchema.default({}),
});
