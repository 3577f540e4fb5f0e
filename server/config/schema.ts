// Every config key, with its default. docs/configuration.md describes them.
import { z } from 'zod';
import { DEFAULT_PORT } from '../protocol/constants.ts';
import { AuthSchema, TlsSchema } from './auth.ts';
import { ChatSettingsSchema } from './chat.ts';
import { EgressSchema } from './egress.ts';
import { GatewaySchema } from './gateway.ts';
import { KubernetesSchema } from './kubernetes.ts';
import { MountsSchema } from './mounts.ts';
import { PortsSchema, PreviewsSchema, SshSchema } from './previews.ts';
import { PushSchema } from './push.ts';
import { SecretsSchema } from './secrets.ts';
import { templatesSchema } from './templates.ts';
import {
  baseUrl,
  byteSize,
  choice,
  command,
  decimal,
  duration,
  durationOrZero,
  httpUrl,
  integer,
  list,
  text,
  toggle,
  variables,
} from './values.ts';

export const DEFAULT_IMAGE = 'sandterm-sandbox';
export const DEV_ORIGIN = 'http://localhost:5173';
/** Docker refuses less. */
const MIN_MEMORY_BYTES = 6 * 2 ** 20;

const imageName = text.regex(/^\w[\w.:/@-]*$/, 'write an image name, such as debian:stable');

const ProfileSchema = z.strictObject({
  command: command('[bash, -l]'),
  cwd: text.optional(),
  env: variables.default({}),
  persist: toggle.default(false),
  record: toggle.optional(),
});

const ProfilesSchema = z
  .record(
    z.string().refine((name) => /^\p{L}.{0,99}$/u.test(name)),
    ProfileSchema,
    { error: 'write NAME: { command: [...] } entries, each name beginning with a letter' },
  )
  .refine((profiles) => Object.keys(profiles).length > 0, 'add a profile, or remove the key');

const SandboxSchema = z.strictObject({
  driver: choice('docker', 'local', 'kubernetes').optional(),
  image: imageName.default(DEFAULT_IMAGE),
  supervisor: toggle.default(true),
  supervisorImage: imageName.optional(),
  outlive: durationOrZero.prefault('1h'),
  idleTimeout: duration.prefault('30m'),
  inputTimeout: duration.prefault('24h'),
  keepAwake: durationOrZero.optional(),
  memory: byteSize.refine((bytes) => bytes >= MIN_MEMORY_BYTES, 'give at least 6m').prefault('2g'),
  cpus: decimal(0.01, 1024).default(2),
  pids: integer(16, 4_194_304).default(512),
  network: choice('internet', 'none', 'gateway', 'allowlist').default('internet'),
  egress: EgressSchema.prefault({}),
  env: variables.default({}),
  user: text
    .regex(/^[1-9]\d*:\d+$/, 'write a uid and a gid, such as 1000:1000; root is not allowed')
    .default('1000:1000'),
  sudo: toggle.default(false),
  entrypoint: toggle.default(false),
  setup: command('[sh, /opt/setup.sh]').optional(),
  mounts: MountsSchema.default([]),
  disk: byteSize.optional(),
  runtime: text.optional(),
  workspace: text.optional(),
  workspaceRoot: text.optional(),
  kubernetes: KubernetesSchema.prefault({}),
  docker: z
    .strictObject({ exec: choice('pty', 'api').default('pty'), host: text.optional(), baseImage: text.optional() })
    .prefault({}),
});

export const SettingsSchema = z.strictObject({
  host: text.default('127.0.0.1'),
  port: integer(0, 65_535).default(DEFAULT_PORT),
  origin: z
    .union([z.literal('none'), httpUrl], { error: 'write a full address, such as https://example.com, or none' })
    .transform((url) => (url === 'none' ? undefined : new URL(url).origin))
    .optional(),
  dev: toggle.default(false),
  publicUrl: baseUrl.optional(),
  trustedProxies: list(
    text.pipe(z.union([z.ipv4(), z.ipv6(), z.cidrv4(), z.cidrv6()], { error: 'write an IP address or a CIDR range' })),
  ).default([]),
  tls: TlsSchema.optional(),
  auth: AuthSchema.prefault({}),
  heartbeat: duration.prefault('15s'),
  logLevel: choice('silent', 'error', 'warn', 'info', 'debug').default('info'),
  sandbox: SandboxSchema.prefault({}),
  templates: templatesSchema(SandboxSchema.shape, ProfilesSchema),
  profiles: ProfilesSchema.optional(),
  terminals: z
    .strictObject({ scrollback: integer(0, 20_000).default(2000), keepExited: duration.prefault('24h') })
    .prefault({}),
  recordings: z.strictObject({ retention: duration.prefault('30d') }).prefault({}),
  chat: ChatSettingsSchema.prefault({}),
  files: z
    .strictObject({ upload: toggle.default(true), download: toggle.default(true), maxUpload: byteSize.prefault('20g') })
    .prefault({}),
  previews: PreviewsSchema.prefault({}),
  ports: PortsSchema.prefault({}),
  ssh: SshSchema.prefault({}),
  push: PushSchema.prefault({}),
  gateway: GatewaySchema.prefault({}),
  secrets: SecretsSchema.prefault({}),
  audit: z.strictObject({ retention: duration.prefault('90d') }).prefault({}),
  limits: z
    .strictObject({
      sandboxes: integer(1, 100_000).default(100),
      memory: byteSize.refine((bytes) => bytes >= 16 * 2 ** 20, 'give at least 16m').optional(),
      terminalsPerUser: integer(1, 10_000).default(100),
      screenBytesPerUser: byteSize.prefault('1g'),
      recordingBytes: byteSize.refine((bytes) => bytes >= 2 ** 16, 'give at least 64k').prefault('64m'),
      recordingBytesPerUser: byteSize.prefault('2g'),
      socketsPerUser: integer(1, 100_000).default(500),
      requestsPerMinute: integer(1, 100_000_000).default(10_000),
      chatsPerUser: integer(1, 100_000).default(2000),
      chatBytesPerUser: byteSize.prefault('2g'),
      claudeProcessesPerUser: integer(1, 1000).default(20),
    })
    .prefault({}),
});

export type SettingsInput = z.input<typeof SettingsSchema>;
export type Settings = z.output<typeof SettingsSchema>;
export type SandboxSettings = Settings['sandbox'];
export type DriverName = NonNullable<SandboxSettings['driver']>;
export type Profile = z.output<typeof ProfileSchema>;
export type Environment = Record<string, string | undefined>;

export interface Config extends Settings {
  dataDir: string;
  /** The file that was read, if any. */
  file?: string;
  /** False if the driver is only what an earlier run saved. */
  isDriverExplicit: boolean;
  /** The server's own environment. Only what a driver picks from it reaches a sandbox. */
  hostEnv: Environment;
}
