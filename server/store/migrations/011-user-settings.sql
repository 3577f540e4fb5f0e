-- Each user's own settings. Null means that they have not chosen.
CREATE TABLE userSettings (
  userId TEXT PRIMARY KEY REFERENCES users ON DELETE CASCADE,
  gitName TEXT,
  gitEmail TEXT,
  timeZone TEXT,
  dotfiles TEXT,
  -- That of the browser which last opened the page.
  browserTimeZone TEXT,
  -- Goes up with each change that a running program would miss.
  revision INTEGER NOT NULL DEFAULT 0
) STRICT;

CREATE TABLE secrets (
  userId TEXT NOT NULL REFERENCES users ON DELETE CASCADE,
  name TEXT NOT NULL,
  -- AES-256-GCM: the nonce, the tag and the ciphertext. The key is not in the database.
  sealed BLOB NOT NULL,
  updatedAt INTEGER NOT NULL,
  PRIMARY KEY (userId, name)
) STRICT;
