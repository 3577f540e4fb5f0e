// What the page may know of the wire: types, constants and errors, and nothing that loads zod.
export type * from '../../server/protocol/api.ts';
export * from '../../server/protocol/constants.ts';
export type { AdminEgress, EgressInfo, EgressRefusal } from '../../server/protocol/egress.ts';
export { SandtermError } from '../../server/protocol/errors.ts';
export type { EventKind, EventOf, EventsServerFrame, PresenceReport } from '../../server/protocol/events.ts';
export type { FileEntry, FolderListing, IfExists } from '../../server/protocol/files.ts';
export * from '../../server/protocol/git-url.ts';
export type { PortInfo, PreviewShare } from '../../server/protocol/previews.ts';
export type { PushKey } from '../../server/protocol/push.ts';
export * from '../../server/protocol/recording-notice.ts';
export type { AdminRecording, Recording, RecordingNotice } from '../../server/protocol/recordings.ts';
export type { SecretInfo, SshKey, UserSettings, UserSettingsChange } from '../../server/protocol/settings.ts';
export type { SetupJob, SetupJobWithOutput } from '../../server/protocol/setup.ts';
export type { TemplateInfo, TemplatesInfo } from '../../server/protocol/templates.ts';
export type { Size } from '../../server/protocol/terminal.ts';
export type { DiskInfo, DiskUse, LeftJob } from '../../server/protocol/upkeep.ts';
export type { DailyUsage, UsageReport } from '../../server/protocol/usage.ts';
