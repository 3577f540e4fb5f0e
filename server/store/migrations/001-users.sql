CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT;
INSERT INTO settings VALUES ('instanceId', json_quote(lower(hex(randomblob(4)))));

-- A user's id also names their sandbox. It is random and never reused, so two names never share one.
CREATE TABLE users (
  id TEXT PRIMARY KEY,
  name TEXT NOT NULL,
  admin INTEGER NOT NULL DEFAULT 0,
  -- Set for people who sign in through an identity provider or a proxy; their name is only a label.
  issuer TEXT,
  subject TEXT,
  createdAt INTEGER NOT NULL,
  removedAt INTEGER
) STRICT;
CREATE UNIQUE INDEX users_name ON users (name) WHERE issuer IS NULL AND removedAt IS NULL;
CREATE UNIQUE INDEX users_identity ON users (issuer, subject);
INSERT INTO users (id, name, admin, createdAt) VALUES ('owner', 'owner', 1, unixepoch() * 1000);

CREATE TABLE credentials (
  id TEXT PRIMARY KEY,
  userId TEXT NOT NULL REFERENCES users ON DELETE CASCADE,
  kind TEXT NOT NULL CHECK (kind IN ('key', 'token', 'device', 'share')),
  -- SHA-256 is enough: every secret is 256 random bits.
  hash BLOB NOT NULL UNIQUE,
  label TEXT NOT NULL,
  -- What it was made with. Revoking that revokes this.
  parentId TEXT REFERENCES credentials ON DELETE CASCADE,
  terminalId TEXT,
  writable INTEGER NOT NULL DEFAULT 1,
  createdAt INTEGER NOT NULL,
  lastUsedAt INTEGER,
  expiresAt INTEGER
) STRICT;
CREATE INDEX credentials_user ON credentials (userId);
CREATE INDEX credentials_parent ON credentials (parentId);
