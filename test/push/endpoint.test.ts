// Where a push may go, judged without a connection.
import { expect, test } from 'vitest';
import { judge } from '../../server/egress/policy.ts';
import { isBrowsersService, publicOnly, targetOf } from '../../server/push/endpoint.ts';
import { contactOf } from '../../server/push/vapid.ts';

const NOT_PUBLIC = [
  ...['127.0.0.1', '0.0.0.0', '10.0.0.1', '172.16.0.1', '192.168.1.1', '100.64.0.1', '169.254.169.254', '224.0.0.1'],
  ...['168.63.129.16', '::1', '::', 'fd00::1', 'fe80::1', '::ffff:10.0.0.1', '64:ff9b::a00:1', '2002:a00:1::'],
];

test('an address must be HTTPS, with no login, and not plainly private', () => {
  expect(targetOf('https://Push.Example.com./a?b')).toEqual({ host: 'push.example.com', port: 443 });
  expect(targetOf('https://[3000::1]:8443/')).toEqual({ host: '3000::1', port: 8443 });
  for (const bad of ['', 'push', 'http://example.com/', 'file:///etc', 'https://a:b@example.com', 'https://a.com:0']) {
    expect(() => targetOf(bad), bad).toThrow('is an https:// URL');
  }
  const literals = NOT_PUBLIC.map((address) => (address.includes(':') ? `[${address}]` : address));
  for (const host of [...literals, '0x7f.1', '2130706433', 'localhost.', 'a.localhost', 'intranet', 'a.internal']) {
    expect(() => targetOf(`https://${host}/`), host).toThrow('only to public addresses');
  }
});

test("a name's addresses must be public, and neither the server's own nor its engine's", () => {
  const target = targetOf('https://push.example.com/');
  const policy = publicOnly(target, ['3000::2'], [{ host: '3000::3', port: 443 }]);
  expect(judge(policy, target, '3000::1')).toBeUndefined();
  for (const address of [...NOT_PUBLIC, '3000::2', '3000::3'])
    expect(judge(policy, target, address), address).toBeTruthy();
});

test("only browsers' own services may be looked up by a proxy", () => {
  const isKnown = (host) => isBrowsersService(targetOf(`https://${host}/`));
  const known = [
    'fcm.googleapis.com',
    'updates.push.services.mozilla.com',
    'web.push.apple.com',
    'a.notify.windows.com',
  ];
  expect(known.filter(isKnown)).toEqual(known);
  expect(['fcm.googleapis.com.example.com', 'xpush.apple.com', 'fcm.googleapis.com:22'].filter(isKnown)).toEqual([]);
});

test('the contact is never localhost or a bare address', () => {
  const contact = (publicUrl, contact?) => contactOf({ publicUrl, push: { enabled: true, contact } });
  expect(contact('https://term.example.com:8443/tools')).toBe('https://term.example.com');
  expect(contact('https://term.example.com', 'mailto:a@example.org')).toBe('mailto:a@example.org');
  for (const url of [undefined, 'https://localhost', 'https://10.0.0.1']) expect(contact(url)).toMatch(/^mailto:/);
});
