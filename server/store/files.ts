// The store's files in the data folder.
export const DATABASE_FILE = 'sandterm.db';
export const LOCK_FILE = 'server.lock';
