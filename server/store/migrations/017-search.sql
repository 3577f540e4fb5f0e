-- The words of each message, under its negated position: FTS5 reads forwards three times as fast, and the newest are
-- wanted first. chat/search.ts folds and splits them, so the tokenizer only cuts at spaces.
-- Each begins with 8 characters that stand for its owner, so the prefixes are a word's first 2 and 3.
CREATE VIRTUAL TABLE messageWords USING fts5 (
  words, content = '', contentless_delete = 1, detail = none, tokenize = ascii, prefix = '10 11'
);

-- The messages whose words are still to be added. The server works through them between its other tasks.
CREATE TABLE unindexedMessages (position INTEGER PRIMARY KEY, userId TEXT NOT NULL) STRICT;
CREATE INDEX unindexedMessages_user ON unindexedMessages (userId);
INSERT INTO unindexedMessages SELECT position, userId FROM messages JOIN chats ON chats.id = chatId;

CREATE TRIGGER messages_added AFTER INSERT ON messages BEGIN
  INSERT INTO unindexedMessages SELECT new.position, userId FROM chats WHERE id = new.chatId;
END;
CREATE TRIGGER messages_changed AFTER UPDATE OF position, body ON messages BEGIN
  DELETE FROM messageWords WHERE rowid = -old.position;
  DELETE FROM unindexedMessages WHERE position = old.position;
  INSERT INTO unindexedMessages SELECT new.position, userId FROM chats WHERE id = new.chatId;
END;
CREATE TRIGGER messages_deleted AFTER DELETE ON messages BEGIN
  DELETE FROM messageWords WHERE rowid = -old.position;
  DELETE FROM unindexedMessages WHERE position = old.position;
END;
