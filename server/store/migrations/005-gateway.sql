-- A token is made from its salt and the API key, so the database alone holds none. Deleting the row revokes it.
CREATE TABLE gatewayTokens (
  userId TEXT PRIMARY KEY REFERENCES users ON DELETE CASCADE,
  salt TEXT NOT NULL
) STRICT;
CREATE TRIGGER gatewayTokens_removed AFTER UPDATE OF removedAt ON users WHEN new.removedAt IS NOT NULL
BEGIN
  DELETE FROM gatewayTokens WHERE userId = new.id;
END;

CREATE TABLE gatewayUsage (
  day TEXT NOT NULL,
  -- No reference to users: what was spent outlives a purge, under the name that they had.
  userId TEXT NOT NULL,
  name TEXT NOT NULL,
  requests INTEGER NOT NULL,
  inputTokens INTEGER NOT NULL,
  outputTokens INTEGER NOT NULL,
  cacheWriteTokens INTEGER NOT NULL,
  cacheReadTokens INTEGER NOT NULL,
  PRIMARY KEY (day, userId)
) STRICT;
