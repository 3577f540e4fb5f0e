// What an admin can do to a user, and what they are asked first. Purge has a dialog of its own.
import { OWNER_ID, type UserInfo } from '../../client/protocol.ts';

export interface UserAction {
  verb: string;
  /** Comes before the user's name. */
  question: string;
  text: string;
  /** Asked in place of those when admins do it to themselves. */
  ofSelf?: { title: string; text: string };
  request?: [method: string, path: string];
  /** Ends with a new token, for a user who signs in with one. */
  givesToken?: boolean;
  applies(user: UserInfo, isSelf: boolean): boolean;
}

export const hasToken = ({ id, issuer }: UserInfo): boolean => !issuer && id !== OWNER_ID;

export const USER_ACTIONS: UserAction[] = [
  {
    verb: 'Stop',
    question: 'Stop the sandbox of',
    text: 'Their running programs end. Files are kept, and it starts again when they next use it.',
    request: ['POST', '/stop'],
    applies: ({ sandbox }) => sandbox.state !== 'stopped',
  },
  {
    verb: 'Rebuild',
    question: 'Rebuild the sandbox of',
    text: 'Their running programs end, and it starts anew from the current image and settings. Their home and workspace are kept. Files anywhere else are lost, such as packages installed with sudo.',
    request: ['POST', '/rebuild'],
    applies: ({ removedAt }) => !removedAt,
  },
  {
    verb: 'New token',
    question: 'Make a new token for',
    text: 'Their earlier tokens stop working, and the devices that used them are signed out. Their files are kept.',
    givesToken: true,
    // It would sign the admin out before they saw it. Their own tokens are under Account.
    applies: (user, isSelf) => hasToken(user) && !user.removedAt && !isSelf,
  },
  {
    verb: 'Remove',
    question: 'Remove',
    text: 'They are signed out everywhere and their programs end. Until you purge them, their files stay and you can restore them.',
    ofSelf: {
      title: 'Remove yourself?',
      text: 'This is your own account. You are signed out at once and your programs end. Only another admin can restore you.',
    },
    request: ['DELETE', ''],
    applies: ({ id, removedAt }) => !removedAt && id !== OWNER_ID,
  },
  {
    verb: 'Restore',
    question: 'Restore',
    text: 'They can sign in again, with the role and the files that they had. Their old tokens stay revoked.',
    request: ['POST', '/restore'],
    givesToken: true,
    applies: ({ removedAt }) => !!removedAt,
  },
];
