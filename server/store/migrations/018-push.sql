-- The browsers that asked for Web Push. Each ends with the sign-in that asked.
CREATE TABLE pushSubscriptions (
  userId TEXT NOT NULL REFERENCES users ON DELETE CASCADE,
  endpoint TEXT NOT NULL,
  credentialId TEXT NOT NULL REFERENCES credentials ON DELETE CASCADE,
  p256dh TEXT NOT NULL,
  auth TEXT NOT NULL,
  showsText INTEGER NOT NULL,
  PRIMARY KEY (userId, endpoint)
) STRICT;
CREATE INDEX pushSubscriptions_credential ON pushSubscriptions (credentialId);

-- The last request of each chat for which its user was called, so that a restart does not call again.
CREATE TABLE pushedRequests (
  chatId TEXT PRIMARY KEY REFERENCES chats ON DELETE CASCADE,
  requestId TEXT NOT NULL
) STRICT;
