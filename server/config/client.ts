// What the commands that reach a server from the user's own machine take from their environment.
import envPaths from 'env-paths';

/** Holds the saved login and the ssh key. */
export const clientFolder = (): string => envPaths('sandterm', { suffix: '' }).config;

export const tokenFromEnvironment = (): string | undefined => process.env.SANDTERM_TOKEN?.trim() || undefined;
