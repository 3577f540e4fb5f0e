-- `claude`, or a key of `chat.backends`.
ALTER TABLE chats ADD COLUMN backend TEXT NOT NULL DEFAULT 'claude';

-- What a user's agent last said that it can do. JSON: its models, modes and features.
CREATE TABLE chatOffers (
  userId TEXT NOT NULL REFERENCES users ON DELETE CASCADE,
  backend TEXT NOT NULL,
  offer TEXT NOT NULL,
  PRIMARY KEY (userId, backend)
) STRICT;
