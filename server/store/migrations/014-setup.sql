-- Each user's newest job of each kind: sandbox.setup, their dotfiles, a clone.
CREATE TABLE setupJobs (
  userId TEXT NOT NULL REFERENCES users ON DELETE CASCADE,
  kind TEXT NOT NULL,
  -- JSON: JobRecord in server/setup/store.ts.
  record TEXT NOT NULL,
  PRIMARY KEY (userId, kind)
) STRICT;
