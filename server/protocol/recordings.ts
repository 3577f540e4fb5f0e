// Recordings of terminals. docs/recordings.md describes them.
import { z } from 'zod';

/** What everyone who views a recorded terminal must be shown. */
export const RecordingNoticeSchema = z.object({
  /** True where the operator set `record`. Its user can then neither stop nor delete it. */
  adminsCanWatch: z.boolean(),
  /** Why nothing is being written just now, as a sentence. */
  paused: z.string().optional(),
});
export type RecordingNotice = z.infer<typeof RecordingNoticeSchema>;

export const RecordingSchema = z.object({
  id: z.string(),
  terminalId: z.string(),
  userId: z.string(),
  profile: z.string(),
  adminsCanWatch: z.boolean(),
  startedAt: z.int(),
  /** Absent while it goes on. */
  endedAt: z.int().optional(),
  bytes: z.int(),
});
export type Recording = z.infer<typeof RecordingSchema>;

export const AdminRecordingSchema = RecordingSchema.extend({ user: z.string() });
export type AdminRecording = z.infer<typeof AdminRecordingSchema>;
