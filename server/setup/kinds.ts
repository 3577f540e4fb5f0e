// What sets the three kinds of job apart: what runs, for how long, and what the user is told.
import type { SetupKind } from '../protocol/setup.ts';
import type { Program } from '../sandbox/launch.ts';
import { loadScript } from '../sandbox/scripts.ts';
import { whyGitFailed } from './git-says.ts';
import type { JobRecord } from './store.ts';

const CLONE = loadScript(import.meta.url, 'clone.sh');
const DOTFILES = loadScript(import.meta.url, 'dotfiles.sh');
/** The scripts' exit codes. */
const [NO_GIT, FOLDER_TAKEN, GIT_FAILED, SCRIPT_FAILED] = [3, 4, 5, 6];
const NEEDS_GIT = "The sandbox's image has no git. Ask the operator for one that has.";

interface Kind {
  /** The subject of each sentence about it. */
  name: string;
  limitMinutes: number;
  /** It runs on a terminal, where git can ask questions. The others have no input, and may leave services running. */
  isInteractive: boolean;
  doing(record: JobRecord): string;
  done(record: JobRecord): string;
  whyFailed(code: number, record: JobRecord): string;
}

export const KINDS: Record<SetupKind, Kind> = {
  setup: {
    name: "The sandbox's setup",
    limitMinutes: 30,
    isInteractive: false,
    doing: () => 'Setting up the sandbox…',
    done: () => 'The sandbox was set up.',
    whyFailed: (code) => `It exited with code ${code}.`,
  },
  dotfiles: {
    name: 'Installing your dotfiles',
    limitMinutes: 30,
    isInteractive: false,
    doing: () => 'Installing your dotfiles…',
    done: () => 'Your dotfiles were installed. New terminals use them.',
    whyFailed(code, { output }) {
      if (code === NO_GIT) return NEEDS_GIT;
      if (code === GIT_FAILED) return whyGitFailed(output);
      return code === SCRIPT_FAILED ? 'Their install script failed.' : 'A file could not be put in place.';
    },
  },
  clone: {
    name: 'The clone',
    limitMinutes: 120,
    isInteractive: true,
    doing: ({ folder }) => `Cloning into "${folder}"…`,
    done: ({ folder }) => `The repository is in the folder "${folder}".`,
    whyFailed(code, { folder, output }) {
      if (code === NO_GIT) return NEEDS_GIT;
      return code === FOLDER_TAKEN ? `"${folder}" already exists. Choose another folder.` : whyGitFailed(output);
    },
  },
};

// The URL may hold a token, so it travels as a variable: a cluster logs the command line of an exec.

export const dotfilesProgram = (url: string): Program => ({
  argv: ['sh', '-c', DOTFILES],
  env: { SANDTERM_GIT_URL: url },
});

/** Messages are in English, since some are matched. */
export const cloneProgram = (url: string, folder: string): Program => ({
  argv: ['sh', '-c', CLONE, 'sh', folder],
  env: { SANDTERM_GIT_URL: url, LANGUAGE: 'en', LC_MESSAGES: 'C' },
});
