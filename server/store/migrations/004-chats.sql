CREATE TABLE chats (
  id TEXT PRIMARY KEY,
  userId TEXT NOT NULL REFERENCES users ON DELETE CASCADE,
  -- Its folder and its transcript exist only under the driver that it was made on.
  driver TEXT NOT NULL,
  -- Empty until the user or the first message gives one.
  title TEXT NOT NULL,
  cwd TEXT NOT NULL,
  model TEXT,
  permissionMode TEXT NOT NULL,
  -- JSON: a list of tool names.
  allowedTools TEXT NOT NULL,
  -- What Claude Code resumes. NULL until it has answered once.
  sessionId TEXT,
  -- The size of its messages and images, for the limit.
  bytes INTEGER NOT NULL DEFAULT 0,
  createdAt INTEGER NOT NULL,
  updatedAt INTEGER NOT NULL
) STRICT;
CREATE INDEX chats_user ON chats (userId, bytes);

CREATE TABLE runs (
  id TEXT PRIMARY KEY,
  chatId TEXT NOT NULL REFERENCES chats ON DELETE CASCADE,
  -- What has streamed and is not yet a message.
  partialText TEXT NOT NULL DEFAULT '',
  -- JSON: the protocol's RunOutcome. NULL while it runs.
  outcome TEXT
) STRICT;
CREATE INDEX runs_chat ON runs (chatId);
CREATE INDEX runs_unfinished ON runs (id) WHERE outcome IS NULL;

CREATE TABLE messages (
  position INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  chatId TEXT NOT NULL REFERENCES chats ON DELETE CASCADE,
  runId TEXT,
  isQueued INTEGER NOT NULL,
  idempotencyKey TEXT,
  -- JSON: the protocol's ChatMessage, sent to clients as it stands.
  body TEXT NOT NULL
) STRICT;
CREATE INDEX messages_chat ON messages (chatId, isQueued);
CREATE INDEX messages_queued ON messages (isQueued) WHERE isQueued = 1;
CREATE UNIQUE INDEX messages_key ON messages (chatId, idempotencyKey) WHERE idempotencyKey IS NOT NULL;

CREATE TABLE images (
  messageId TEXT NOT NULL REFERENCES messages (id) ON DELETE CASCADE,
  position INTEGER NOT NULL,
  mediaType TEXT NOT NULL,
  data BLOB NOT NULL,
  PRIMARY KEY (messageId, position)
) STRICT;
