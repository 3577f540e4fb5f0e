-- How a chat's long task stands. Each part is rewritten by itself.
CREATE TABLE chatProgress (
  chatId TEXT NOT NULL REFERENCES chats ON DELETE CASCADE,
  -- tasks, plan, context, wakeups or wakeupSender.
  part TEXT NOT NULL,
  -- JSON.
  value TEXT NOT NULL,
  PRIMARY KEY (chatId, part)
) STRICT;
