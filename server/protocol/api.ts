// The bodies of the HTTP API. The OpenAPI description is generated from these. Times are milliseconds since 1970.
import { z } from 'zod';
import { MAX_NAME_CHARS, MAX_SHARE_SECONDS } from './constants.ts';
import { RecordingNoticeSchema } from './recordings.ts';
import { TemplatesSchema } from './templates.ts';
import { DiskInfoSchema, LeftJobSchema } from './upkeep.ts';

const time = z.int();
export const NameSchema = z.string().trim().min(1).max(MAX_NAME_CHARS);
export const IdParamsSchema = z.object({ id: z.string() });
export const ErrorBodySchema = z.object({ code: z.string(), message: z.string() });

export const SignInMethodsSchema = z.object({
  /** If true, the browser signs in by going to auth/oidc/start. */
  oidc: z.boolean(),
});
export type SignInMethods = z.infer<typeof SignInMethodsSchema>;

export const MeSchema = z.object({
  /** Unlike the name, unique. A guest's is that of their link. */
  id: z.string(),
  name: z.string(),
  role: z.enum(['guest', 'user', 'admin']),
  version: z.string(),
  /** Lines that a client must keep to show what the server does. */
  scrollback: z.int(),
  /** A guest has this, and none of the fields below. */
  share: z.object({ terminalId: z.string(), writable: z.boolean() }).optional(),
  sandbox: z
    .object({ driver: z.string(), isolated: z.boolean(), workspace: z.string(), network: z.string().optional() })
    .optional(),
  /** The first is the default. */
  profiles: z.array(z.object({ name: z.string(), persist: z.boolean() })).optional(),
  /** Only for a user who has a choice, or has lost a template. */
  templates: TemplatesSchema.optional(),
  files: z.object({ upload: z.boolean(), download: z.boolean(), maxUpload: z.number() }).optional(),
});
export type Me = z.infer<typeof MeSchema>;

export const TerminalExitSchema = z.object({
  /** -1 if the program gave none. */
  code: z.int(),
  at: time,
  reason: z.string().optional(),
  message: z.string().optional(),
});
export type TerminalExit = z.infer<typeof TerminalExitSchema>;

export const TerminalInfoSchema = z.object({
  id: z.string(),
  profile: z.string(),
  /** Given by the user. */
  name: z.string().nullable(),
  /** Set by the program. */
  title: z.string(),
  /** Known while the user has an event stream open. `program` is the job that a shell runs, if any. */
  foreground: z.object({ program: z.string().nullable(), folder: z.string() }).optional(),
  state: z.enum(['starting', 'running', 'exited']),
  persist: z.boolean(),
  cols: z.int(),
  rows: z.int(),
  createdAt: time,
  exit: TerminalExitSchema.optional(),
  /** What its program left running when it exited. Closing the terminal ends these too. */
  leftJobs: z.array(LeftJobSchema).optional(),
  recording: RecordingNoticeSchema.optional(),
  viewers: z.array(z.object({ name: z.string(), guest: z.boolean(), readOnly: z.boolean(), address: z.string() })),
});
export type TerminalInfo = z.infer<typeof TerminalInfoSchema>;

export const SandboxInfoSchema = z.object({
  state: z.enum(['stopped', 'starting', 'running', 'stopping']),
  progress: z.string().optional(),
  /** How long until it stops for idleness, if nothing more happens. */
  stopsInMs: z.int().optional(),
  /** True in the last minutes before that: time to offer a keepalive. */
  stopsSoon: z.boolean(),
  /** It does not stop for idleness before this time. */
  awakeUntil: time.optional(),
  /** The longest that it can be kept awake for, while it runs. */
  maxAwakeSeconds: z.int().optional(),
  /** As last measured. Absent on the local driver. */
  disk: DiskInfoSchema.optional(),
  /** Why it cannot be reached just now. Its programs may well run on. */
  trouble: z.string().optional(),
  /** Why it has no supervisor. Its programs then end with the server. */
  withoutSupervisor: z.string().optional(),
  /** What went wrong with the image's ENTRYPOINT, with its last output. */
  entrypointProblem: z.string().optional(),
  /** What is newer than the sandbox's container. A rebuild brings it up to date. */
  outdated: z.array(z.enum(['config', 'image', 'supervisor'])).optional(),
  /** Why it last stopped, or failed to start. */
  cause: ErrorBodySchema.optional(),
});
export type SandboxInfo = z.infer<typeof SandboxInfoSchema>;

export const CredentialInfoSchema = z.object({
  id: z.string(),
  kind: z.enum(['key', 'token', 'device', 'share']),
  label: z.string(),
  /** Whether this request came with it. */
  current: z.boolean(),
  terminalId: z.string().nullable(),
  writable: z.boolean(),
  createdAt: time,
  lastUsedAt: time.nullable(),
  expiresAt: time.nullable(),
});
export type CredentialInfo = z.infer<typeof CredentialInfoSchema>;

export const NewShareSchema = z.object({
  label: NameSchema.default('Link'),
  writable: z.boolean().default(false),
  expiresInSeconds: z.int().min(1).max(MAX_SHARE_SECONDS).default(3600),
});
export const ShareSchema = z.object({ id: z.string(), token: z.string(), url: z.string(), expiresAt: time });
export type Share = z.infer<typeof ShareSchema>;

export const UserInfoSchema = z.object({
  id: z.string(),
  name: z.string(),
  admin: z.boolean(),
  /** The identity provider or proxy that vouches for them; null for a user with a token. */
  issuer: z.string().nullable(),
  createdAt: time,
  removedAt: time.nullable(),
  terminals: z.int(),
  /** Only on a server that has templates. */
  template: z.string().optional(),
  sandbox: SandboxInfoSchema.extend({
    /** Cores in use. */
    cpu: z.number().optional(),
    memoryBytes: z.number().optional(),
    lastActiveAt: time.optional(),
  }),
});
export type UserInfo = z.infer<typeof UserInfoSchema>;

export const AuditEntrySchema = z.object({
  id: z.int(),
  at: time,
  userId: z.string().nullable(),
  actor: z.string(),
  action: z.string(),
  detail: z.record(z.string(), z.unknown()),
});
export type AuditEntry = z.infer<typeof AuditEntrySchema>;
