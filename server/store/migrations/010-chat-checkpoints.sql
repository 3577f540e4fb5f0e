-- Who sent a user's message. It is checked again before a later server gives the message to Claude.
ALTER TABLE messages ADD COLUMN credentialId TEXT;
-- 1 until its message is handed to a process.
ALTER TABLE runs ADD COLUMN isPending INTEGER NOT NULL DEFAULT 0;

-- What a later server needs to carry on with a chat's process. Large parts have a row each, and are written once.
CREATE TABLE chatCheckpoints (
  chatId TEXT NOT NULL REFERENCES chats ON DELETE CASCADE,
  -- The supervisor's name for the process.
  programId TEXT NOT NULL,
  part TEXT NOT NULL,
  -- JSON.
  value TEXT NOT NULL,
  PRIMARY KEY (chatId, part)
) STRICT;
