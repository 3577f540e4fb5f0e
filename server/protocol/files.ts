// The queries and bodies of /api/files. docs/files.md describes them.
import { z } from 'zod';

/** Linux's PATH_MAX. */
const MAX_PATH_CHARS = 4096;

/** Inside the sandbox. A relative one counts from the workspace, and `~` is the home folder. */
const path = z
  .string()
  .min(1)
  .max(MAX_PATH_CHARS)
  .refine((text) => !text.includes('\0'), 'must not hold a NUL character');

export const FileQuerySchema = z.object({ path: path.default('.') });

export const ListQuerySchema = FileQuerySchema.extend({
  /** For a listing that no person asked for: it neither starts the sandbox nor puts off its stop. */
  background: z.stringbool().default(false),
});

export const UploadQuerySchema = z.object({
  path,
  /** What to do if the name is taken. `rename` makes `notes-2.txt` of `notes.txt`. */
  ifExists: z.enum(['refuse', 'replace', 'rename']).default('refuse'),
});
export type IfExists = z.infer<typeof UploadQuerySchema>['ifExists'];

export const UploadedSchema = z.object({
  /** Absolute, with the name that the file really got. */
  path: z.string(),
});
export type Uploaded = z.infer<typeof UploadedSchema>;

/** The largest file that is read or saved as text. A browser must have room to keep an edit of it. */
export const MAX_TEXT_BYTES = 1024 * 1024;

/** The SHA-256 of a file's content. */
const version = z.string().regex(/^[\da-f]{64}$/);

export const SavedTextSchema = z.object({ path: z.string(), version });

/** `text` is the whole content, with any byte order mark. */
export const TextFileSchema = SavedTextSchema.extend({ text: z.string() });
export type TextFile = z.infer<typeof TextFileSchema>;

export const TextEditSchema = z.object({
  path,
  text: z.string().refine((text) => !/[\0\p{Cs}]/u.test(text), 'must not hold a NUL or half of a surrogate pair'),
  /** Of the file that was edited. Without it, whatever is there is overwritten. */
  version: version.optional(),
});
export type TextEdit = z.infer<typeof TextEditSchema>;

export const FileEntrySchema = z.object({
  name: z.string(),
  /** Of a link's target. `other` is a device, a pipe, a socket or a link to nothing. */
  type: z.enum(['file', 'folder', 'other']),
  link: z.boolean(),
  bytes: z.number(),
  modifiedAt: z.number(),
});
export type FileEntry = z.infer<typeof FileEntrySchema>;

export const FolderListingSchema = z.object({
  /** Absolute. */
  path: z.string(),
  /** Folders first, then by name. */
  entries: z.array(FileEntrySchema),
  /** True if the folder holds more than these. */
  truncated: z.boolean(),
});
export type FolderListing = z.infer<typeof FolderListingSchema>;
