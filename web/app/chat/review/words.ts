// What the views of changes say alike.
import { MAX_SNAPSHOT_FILE_BYTES } from '../../../client/chat-protocol.ts';

const MAX_SIZE = `${MAX_SNAPSHOT_FILE_BYTES / 2 ** 20} MiB`;

export const NOT_COVERED = `Not covered: files that git ignores, files over ${MAX_SIZE}, commits, and anything outside the chat's folder.`;
export const NOT_KEPT = `Over ${MAX_SIZE} or unreadable, so it has no diff and no undo`;

export const countFiles = (count: number) => (count === 1 ? '1 file' : `${count.toLocaleString('en')} files`);
