// Reading git's and ssh's output: what they ask, and why they failed.
import type { SetupJob } from '../protocol/setup.ts';
import { lastLineOf } from './output.ts';

const OPEN_QUESTION = /^Username for '.*': $|\(yes\/no[^)]*\)\? $|^Please type 'yes'.*: $/;
const SECRET_QUESTION = /(password|passphrase|passcode|verification code|\bPIN\b).*: ?$/i;

/** A question is a last line with no end. One from the git server, which begins with `remote:`, is never passed on. */
export function questionIn(tail: string): SetupJob['question'] {
  const text = tail.slice(tail.lastIndexOf('\n') + 1);
  if (text.startsWith('remote:')) return undefined;
  if (OPEN_QUESTION.test(text)) return { text, isSecret: false };
  return SECRET_QUESTION.test(text) ? { text, isSecret: true } : undefined;
}

/** The first that matches is the cause. */
const CAUSES: [RegExp, string][] = [
  [
    /Sandterm: \S+ is (not|closed)|(CONNECT tunnel failed, response|Received HTTP code) 403/,
    'The allow-list refused this host. The status bar names it, and an admin can allow it.',
  ],
  [
    /REMOTE HOST IDENTIFICATION HAS CHANGED/,
    "The host's ssh key is not the one in ~/.ssh/known_hosts. Find out why before you remove the old one.",
  ],
  [
    /Host key verification failed/,
    "The host's ssh key is not trusted yet. Connect to it once with ssh in a terminal, accept its key, and try again.",
  ],
  [/Permission denied \(/, 'The host refused your ssh key. Add your public key, from Settings, to your account there.'],
  [
    /could not read (Username|Password)/,
    'The repository needs a password. Use its ssh address, or store a credential with git in a terminal.',
  ],
  [/Authentication failed/, 'The host refused the name or password. Most hosts want an access token as the password.'],
  [
    /repository .*not found|does not appear to be a git repository|repository not exported/i,
    'There is no such repository, or you have no access to it.',
  ],
  [
    /Could not resolve host|unable to look up|Network is unreachable/i,
    'The host was not found. Check the address, and that the sandbox has a network.',
  ],
  [/(cannot run ssh|ssh: (command )?not found)/, "The sandbox's image has no ssh. Use the repository's https address."],
  [/No space left on device|quota exceeded/i, "The sandbox's disk is full."],
];

export function whyGitFailed(output: string): string {
  const end = output.slice(-4000);
  const cause = CAUSES.find(([words]) => words.test(end))?.[1];
  return cause ?? (lastLineOf(/^(fatal|ssh): .*/m.exec(end)?.[0] ?? end) || 'git gave no reason.');
}
