-- The id under which a sandbox's supervisor holds a terminal's program. NULL for one that runs by exec or under tmux.
ALTER TABLE terminals ADD COLUMN program TEXT;
