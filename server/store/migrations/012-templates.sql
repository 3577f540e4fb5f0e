-- What an identity provider or a proxy said of a user when they last signed in.
CREATE TABLE claims (
  userId TEXT PRIMARY KEY REFERENCES users ON DELETE CASCADE,
  -- Only one that was verified.
  email TEXT,
  fullName TEXT,
  -- A JSON list.
  groups TEXT NOT NULL
) STRICT;

-- A user with no row has the settings under `sandbox`.
CREATE TABLE templateChoices (
  userId TEXT PRIMARY KEY REFERENCES users ON DELETE CASCADE,
  name TEXT NOT NULL,
  -- They lost it, and their sandbox has been stopped. The row stays until they have seen that.
  isWithdrawn INTEGER NOT NULL
) STRICT;
