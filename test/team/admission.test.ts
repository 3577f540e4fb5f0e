// Claims in the shapes that hosted providers document, which the provider in oidc.test.ts does not send.
import { expect, test } from 'vitest';
import { admit } from '../../server/auth/admission.ts';

const settings = { domains: ['example.com'], groups: [], groupsClaim: 'groups' };
const email = 'ada@example.com';
const google = { iss: 'https://accounts.google.com', email, email_verified: true };

test.each([
  ['a Google Workspace account', { ...google, hd: 'example.com' }, {}, true],
  ['a private Google account with a work address', google, {}, false],
  ['an address that Entra ID has verified', { email, xms_edov: true }, {}, true],
  ['one that it has not', { email, xms_edov: false }, { email }, false],
  ['one of which it says nothing', { email }, { email }, false],
  ["Cognito's true, which is text", {}, { email, email_verified: 'true' }, true],
  ['an address beside another that is verified', { email }, { email: 'a@b.example', email_verified: true }, false],
])('%s', (_, signed, fetched, isAllowed) => {
  expect(admit(settings, { iss: 'https://id.example.com', sub: '1', ...signed }, fetched).isAllowed).toBe(isAllowed);
});
