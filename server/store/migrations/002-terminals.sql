-- Terminals of sandterm.v1. Their last screens are files, in screens/ beside the database.
CREATE TABLE terminals (
  id TEXT PRIMARY KEY,
  userId TEXT NOT NULL REFERENCES users ON DELETE CASCADE,
  profile TEXT NOT NULL,
  name TEXT,
  persist INTEGER NOT NULL,
  createdAt INTEGER NOT NULL,
  -- JSON: code, at, and perhaps reason and message. NULL while it runs.
  exit TEXT
) STRICT;
CREATE INDEX terminals_user ON terminals (userId);
