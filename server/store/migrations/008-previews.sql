-- What lets a browser into one preview, and into nothing else.
CREATE TABLE previewPasses (
  id TEXT PRIMARY KEY,
  userId TEXT NOT NULL REFERENCES users ON DELETE CASCADE,
  port INTEGER NOT NULL,
  -- A link is traded once for a visit, which lives in a cookie. A share is both.
  kind TEXT NOT NULL CHECK (kind IN ('link', 'visit', 'share')),
  hash BLOB NOT NULL UNIQUE,
  label TEXT NOT NULL,
  -- What it was made with. Revoking that revokes this.
  parentId TEXT REFERENCES credentials ON DELETE CASCADE,
  createdAt INTEGER NOT NULL,
  expiresAt INTEGER NOT NULL
) STRICT;
CREATE INDEX previewPasses_user ON previewPasses (userId);
CREATE INDEX previewPasses_parent ON previewPasses (parentId);

CREATE TRIGGER previewPasses_of_removed_user AFTER UPDATE OF removedAt ON users WHEN NEW.removedAt IS NOT NULL
BEGIN
  DELETE FROM previewPasses WHERE userId = NEW.id;
END;
