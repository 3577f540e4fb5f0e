-- What each run and each undo did to a chat's folder. The files themselves are in the sandbox: see server/chat/review.
CREATE TABLE chatSteps (
  id INTEGER PRIMARY KEY,
  chatId TEXT NOT NULL REFERENCES chats ON DELETE CASCADE,
  -- run, undo, or gap: the time between two runs in which a background command ran.
  kind TEXT NOT NULL,
  runId TEXT,
  -- The position of the chat's newest message when it began.
  anchor INTEGER NOT NULL,
  folder TEXT NOT NULL,
  -- The ids of its two snapshots.
  before TEXT,
  after TEXT,
  -- JSON: what the first snapshot left out. NULL once the second is taken.
  omitted TEXT,
  -- JSON: each changed path, with its two versions.
  files TEXT NOT NULL DEFAULT '[]',
  -- Why its changes are not known.
  problem TEXT,
  -- 1 if it also covers time in which the chat did not run, or in which one since deleted did.
  isUncertain INTEGER NOT NULL DEFAULT 0,
  -- For an undo: the run whose message told the agent of it.
  toldIn TEXT,
  startedAt INTEGER NOT NULL,
  endedAt INTEGER,
  bytes INTEGER GENERATED ALWAYS AS (length(files) + coalesce(length(omitted), 0)) STORED
) STRICT;
CREATE INDEX chatSteps_chat ON chatSteps (chatId, kind);

-- They count towards limits.chatBytesPerUser.
CREATE TRIGGER chatSteps_added AFTER INSERT ON chatSteps BEGIN
  UPDATE chats SET bytes = bytes + new.bytes WHERE id = new.chatId;
END;
CREATE TRIGGER chatSteps_changed AFTER UPDATE ON chatSteps BEGIN
  UPDATE chats SET bytes = bytes + new.bytes - old.bytes WHERE id = new.chatId;
END;
CREATE TRIGGER chatSteps_deleted AFTER DELETE ON chatSteps BEGIN
  UPDATE chats SET bytes = bytes - old.bytes WHERE id = old.chatId;
END;

-- The folders that have snapshots in a sandbox. A row outlives its chats, until the sandbox next runs.
CREATE TABLE snapshotStores (
  userId TEXT NOT NULL REFERENCES users ON DELETE CASCADE,
  driver TEXT NOT NULL,
  folder TEXT NOT NULL,
  -- 0 if a chat was deleted since.
  prunedAt INTEGER NOT NULL,
  PRIMARY KEY (userId, driver, folder)
) STRICT;
