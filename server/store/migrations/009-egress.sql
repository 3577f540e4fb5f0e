-- The rules of the allow-list that came by the API. Those of the config file are not stored.
CREATE TABLE egressRules (
  id TEXT PRIMARY KEY,
  allow TEXT NOT NULL,
  -- Null for all users.
  userId TEXT REFERENCES users ON DELETE CASCADE,
  createdAt INTEGER NOT NULL
) STRICT;
