// Names and fixed limits that clients may rely on. No import, so a page that needs only these does not load zod.
const KIB = 1024;
const MIB = 1024 * KIB;

export const DEFAULT_PORT = 7777;
/** The user who holds the pairing key. */
export const OWNER_ID = 'owner';
export const TERMINAL_SUBPROTOCOL = 'sandterm.v1';
/** Names the user, by `Me.id`, for whom a request was begun. If the credential is another's, the request is refused. */
export const USER_HEADER = 'sandterm-user';
export const DEFAULT_SIZE = { cols: 80, rows: 24 };
/** The close code of a socket whose credential is missing, wrong or revoked. Reconnecting will not help. */
export const CLOSE_UNAUTHORIZED = 4001;
/** The close code of a client that stopped reading. It should reconnect, and catch up. */
export const CLOSE_TOO_SLOW = 4008;
/** The close code of a server that cannot serve this socket just now. */
export const CLOSE_TRY_AGAIN = 1013;
export const TICKET_LIFETIME_MS = 30_000;

/** Any WebSocket message. Chat messages with images are the largest. */
export const MAX_FRAME_BYTES = 32 * MIB;
/** A terminal frame: room for a 1 MB paste even if JSON escapes every byte. */
export const MAX_TERMINAL_FRAME_BYTES = 8 * MIB;
export const MAX_COLS = 1000;
export const MAX_ROWS = 500;
/** Names of users, terminals and tokens. An e-mail address is at most 254 characters. */
export const MAX_NAME_CHARS = 254;

export const ACK_EVERY_BYTES = 16 * KIB;
export const ACK_EVERY_MS = 50;
export const MAX_SHARE_SECONDS = 7 * 24 * 3600;

/** The name of the settings under `sandbox`, which every user may choose. */
export const DEFAULT_TEMPLATE = 'default';
export const MAX_SECRETS = 100;
export const MAX_SECRET_NAME_CHARS = 80;
/** Room for a private key with its chain of certificates. */
export const MAX_SECRET_BYTES = 32 * KIB;
/** Of one user's names and values together. Each program gets them all, and the kernel limits that. */
export const MAX_SECRETS_BYTES = 128 * KIB;
export const MAX_REPOSITORY_CHARS = 2000;
/** Terminals and chats wait this long for `sandbox.setup` and dotfiles. */
export const MAX_SETUP_WAIT_MINUTES = 5;
