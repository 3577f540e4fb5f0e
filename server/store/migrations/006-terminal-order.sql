-- Where a terminal stands among its user's tabs, lowest first. A new one takes its creation time, and so comes last.
ALTER TABLE terminals ADD COLUMN position INTEGER NOT NULL DEFAULT 0;
UPDATE terminals SET position = createdAt;
