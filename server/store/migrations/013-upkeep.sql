-- JSON: the programs of a terminal's earlier runs, for as long as jobs that they started run on.
ALTER TABLE terminals ADD COLUMN leftBy TEXT NOT NULL DEFAULT '[]';

-- A user's wish that their sandbox should not stop for idleness.
CREATE TABLE keptAwake (
  userId TEXT PRIMARY KEY REFERENCES users ON DELETE CASCADE,
  since INTEGER NOT NULL,
  until INTEGER NOT NULL
) STRICT;

-- JSON: what a sandbox used when it was last measured, and its hold if it has one.
CREATE TABLE disks (
  userId TEXT PRIMARY KEY REFERENCES users ON DELETE CASCADE,
  record TEXT NOT NULL
) STRICT;
