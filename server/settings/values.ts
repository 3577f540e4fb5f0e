// Checks the settings that a user types.
import { MAX_NAME_CHARS, MAX_REPOSITORY_CHARS } from '../protocol/constants.ts';
import { SandtermError } from '../protocol/errors.ts';
import type { UserSettingsChange } from '../protocol/settings.ts';
import { timeZoneNamed } from './time-zone.ts';

function refuse(problem: string): never {
  throw new SandtermError('INVALID_REQUEST', problem);
}

/** git drops angle brackets from a name, and refuses one that is all punctuation. */
export const isGitName = (text: string): boolean =>
  text.length <= MAX_NAME_CHARS && /[^\s.,:;"'\\]/.test(text) && !/[<>\p{Cc}\p{Cs}]/u.test(text);

export const isEmail = (text: string): boolean => isGitName(text) && /^[^\s@]+@[^\s@]+$/.test(text);

function checkRepository(address: string): string {
  if (address.length > MAX_REPOSITORY_CHARS || !/^(\w+:\/\/|\w[\w.@-]*:(?!:)|\/)[^\s\p{C}]+$/u.test(address)) {
    refuse('Write the address that you would give to git clone, such as https://github.com/you/dotfiles.');
  }
  // Over HTTP, a token can stand where the user's name does.
  if (/^(https?:\/\/|\w+:\/\/[^/]*:)[^/]*@/i.test(address)) {
    const remedy = 'For a private repository, use its ssh address and your ssh key.';
    refuse(`Leave out the name, password or token before the @: settings are not encrypted. ${remedy}`);
  }
  return address;
}

const checkTimeZone = (name: string) =>
  timeZoneNamed(name) ?? refuse('That is not a time zone. Write a name such as Europe/Berlin or UTC.');

const CHECKS: Record<keyof UserSettingsChange, (text: string) => string> = {
  gitName: (name) =>
    isGitName(name)
      ? name
      : refuse(`A git name is one line of up to ${MAX_NAME_CHARS} characters, with a letter and no < or >.`),
  gitEmail: (email) => (isEmail(email) ? email : refuse('Write an email address, such as ada@example.com.')),
  timeZone: checkTimeZone,
  browserTimeZone: checkTimeZone,
  dotfiles: checkRepository,
};

export function checkChange(change: UserSettingsChange): UserSettingsChange {
  const checked = Object.entries(change).map(([name, value]) => {
    const text = value?.trim();
    return [name, text ? CHECKS[name as keyof UserSettingsChange](text) : null];
  });
  return Object.fromEntries(checked);
}
