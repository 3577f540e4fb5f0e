-- 1 while its messages are imported, and 2 while they are deleted. Either takes many commits.
-- A server that finds such a chat at its start deletes it.
ALTER TABLE chats ADD COLUMN isHidden INTEGER NOT NULL DEFAULT 0;
