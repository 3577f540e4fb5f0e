// Names and fixed limits of the chat protocol. No import, so a page that needs only these does not load zod.
const MIB = 1024 * 1024;

/** How long a socket of `/` has to send `hello`. */
export const HELLO_TIMEOUT_MS = 5000;

export const MESSAGE_ROLES = ['user', 'assistant', 'tool_use', 'tool_result', 'system', 'error'] as const;
export const RUN_STATUSES = ['success', 'error', 'stopped', 'interrupted'] as const;
export const PERMISSION_MODES = ['default', 'acceptEdits', 'plan'] as const;
export const IMAGE_TYPES = ['image/png', 'image/jpeg', 'image/gif', 'image/webp'] as const;

/** The id of the built-in backend, Claude Code. */
export const DEFAULT_BACKEND = 'claude';
/** What only some backends can do. docs/chat-protocol.md describes each. */
export const BACKEND_FEATURES = ['images', 'terminal', 'sessions', 'refusalMessage', 'move'] as const;

/** Every backend gives a command, and a change to a file, these names. docs/chat-protocol.md has their inputs. */
export const COMMAND_TOOL = 'Bash';
export const EDIT_TOOL = 'Edit';
export const WRITE_TOOL = 'Write';
/** The tools whose permission request is a question to answer, and a plan to approve. */
export const QUESTION_TOOL = 'AskUserQuestion';
export const PLAN_TOOL = 'ExitPlanMode';

/** The `code` of the `system` message that stands in place of one that the agent took back. */
export const RETRACTED = 'RETRACTED';
/** The `code` of the `system` message that records an undo. An undo to before it undoes that undo. */
export const UNDONE = 'UNDONE';
/** An alias such as `sonnet`, `opus` or `haiku`, or a full id. */
export const MODEL_NAME = /^\w[\w.:/@[\]-]{0,199}$/;

/** The terminal profile in which a user signs in to Claude Code. */
export const CLAUDE_LOGIN_PROFILE = '@claude-login';
/** With a chat's id after it: the terminal profile that continues that chat in Claude Code's own interface. */
export const CHAT_PROFILE_PREFIX = '@chat:';

export const MAX_MESSAGE_CHARS = 1_000_000;
export const MAX_TITLE_CHARS = 500;
export const MAX_IMAGES_PER_MESSAGE = 20;
/** Before base64. */
export const MAX_IMAGE_BYTES = 5 * MIB;
/** All the images of one message, before base64. In base64 they then fill a frame. */
export const MAX_MESSAGE_IMAGE_BYTES = 24 * MIB;
export const MAX_QUEUED_MESSAGES = 50;
/** A larger file is listed as changed, and has no diff and no undo. */
export const MAX_SNAPSHOT_FILE_BYTES = 10 * MIB;
/** By one run. */
export const MAX_CHANGED_FILES = 10_000;
/** Where chats' git worktrees go, in the sandbox's home folder. */
export const WORKTREES_FOLDER = 'worktrees';
