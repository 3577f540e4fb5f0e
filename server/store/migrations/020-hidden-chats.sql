-- 1 while its messages are imported or deleted, which takes many commits. A server that finds one at its start deletes it.
ALTER TABLE chats ADD COLUMN isHidden INTEGER NOT NULL DEFAULT 0;
