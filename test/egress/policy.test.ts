// The allow-list's rules and its check of addresses, as pure functions. Nothing here connects anywhere.
import { expect, test } from 'vitest';
import { canonicalHost, formatRule, readRule } from '../../server/config/egress.ts';
import { isThisMachine, kindOf } from '../../server/egress/addresses.ts';
import { isExempt } from '../../server/egress/company-proxy.ts';
import { judge, Refused } from '../../server/egress/policy.ts';
import { MAX_REFUSALS_PER_USER, Refusals } from '../../server/egress/refusals.ts';

const KINDS = {
  public: '1.1.1.1 172.15.255.255 172.32.0.0 100.63.255.255 100.128.0.0 2606:4700::1 ::ffff:1.1.1.1 64:ff9b::101:101',
  private: '10.0.0.0 10.255.255.255 172.16.0.0 172.31.255.255 192.168.0.1 100.64.0.0 fc00::1 fdff::1 ::ffff:10.0.0.1',
  local: `0.0.0.0 0.1.2.3 127.0.0.1 127.255.255.255 169.254.169.254 169.254.170.2 100.100.100.200 168.63.129.16
    192.0.0.192 192.0.2.1 198.18.0.1 198.51.100.1 203.0.113.1 224.0.0.1 240.0.0.1 255.255.255.255
    :: ::1 ::7f00:1 ::ffff:127.0.0.1 ::ffff:a9fe:a9fe ::ffff:0:7f00:1 64:ff9b::a9fe:a9fe 64:ff9b:1::1 2002:7f00:1::
    2001::1 2001:db8::1 100::1 fe80::1 fec0::1 ff02::1 fd00:ec2::254`,
};

test.each(Object.entries(KINDS))('%s addresses', (kind, addresses) => {
  expect(addresses.split(/\s+/).filter((address) => kindOf(address) !== kind)).toEqual([]);
});

test("the engine and the server's own proxy may be given by name", () => {
  const hosts = ['proxy.example.com', 'docker', 'localhost', '127.0.0.2', '10.9.9.9', '10.9.9.8'];
  expect(hosts.filter((host) => isThisMachine(host, ['10.9.9.9']))).toEqual(['localhost', '127.0.0.2', '10.9.9.9']);
});

test.each([
  ['ExAmple.COM.', 'example.com'],
  ['Bücher.example', 'xn--bcher-kva.example'],
  ['[2001:DB8:0::1]', '2001:db8::1'],
  ...['2130706433', '0x7f.1', '0177.0.0.1', '127.0.0.1.', '１２７.0.0.1', '[::ffff:7f00:1]'].map((each) => [
    each,
    '127.0.0.1',
  ]),
  ...['', 'a..b', 'a.b..', 'a@b', 'a/b', 'a b', 'a:80', '%61.b', '*.a', '[fe80::1%eth0]', 'a'.repeat(64)].map(
    (each) => [each],
  ),
])('the host %j is %j', (written, host = undefined) => expect(canonicalHost(written)).toBe(host));

test.each([
  [' *.Example.com. ', '*.example.com'],
  ['*', '*'],
  ['*:22', '*:22'],
  ['https://Example.com/', 'example.com'],
  ['http://example.com:8080', 'example.com:8080'],
  ['ssh://git.example.com', 'git.example.com:22'],
  ['::1', '[::1]'],
  ['[::1]:5432', '[::1]:5432'],
  ['https://example.com/repo.git', /no user or path: write example.com$/],
  ['https://ada:secret@example.com', /no user or path: write example.com$/],
  ['git@example.com:team/repo.git', /write example.com:22$/],
  ['postgres://db.example.com', /write db.example.com:PORT$/],
  ['10.0.0.0/8', /^ranges are not supported/],
  ...['', '*example.com', 'a.*.com', '*.10.0.0.1', '8080', '010.0.0.1', 'a:0', 'a:65536', 'a:b'].map((each) => [
    each,
    /^write a host/,
  ]),
])('the rule %j is %s', (written, expected) => {
  const rule = readRule(written);
  if (typeof expected === 'string') expect(formatRule(rule)).toBe(expected);
  else expect(rule).toMatch(expected);
});

test.each([
  // The config's rules, the API's, what is asked for, the address that it has, and the objection.
  ['example.com', '', 'example.com:443', '1.1.1.1', undefined],
  ['example.com', '', 'example.com:22', '1.1.1.1', 'unlisted'],
  ['example.com:22', '', 'example.com:443', '1.1.1.1', 'unlisted'],
  ['example.com', '', 'www.example.com:80', '1.1.1.1', 'unlisted'],
  ['example.com', '', '1.1.1.1:80', undefined, 'unlisted'],
  ['*.example.com', '', 'a.b.example.com:80', '1.1.1.1', undefined],
  ['*.example.com', '', 'badexample.com:80', '1.1.1.1', 'unlisted'],
  ['*.example.com', '', 'example.com:80', '1.1.1.1', 'unlisted'],
  ['*.example.com', '', 'a.example.com:80', '10.0.0.1', 'private'],
  ['a.example.com', '', 'a.example.com:80', '10.0.0.1', undefined],
  ['a.example.com', '', 'a.example.com:80', '169.254.169.254', 'private'],
  ['a.example.com', '', 'a.example.com:80', '127.0.0.2', 'private'],
  ['a.example.com 127.0.0.2', '', 'a.example.com:80', '127.0.0.2', undefined],
  ['a.example.com 127.0.0.2:22', '', 'a.example.com:80', '127.0.0.2', 'private'],
  ['a.example.com', '', 'a.example.com:80', '10.9.9.9', 'private'],
  ['*', '', '1.1.1.1:443', undefined, undefined],
  ['*', '', '10.0.0.1:443', undefined, 'private'],
  ['', 'a.example.com', 'a.example.com:80', '1.1.1.1', undefined],
  ['', 'a.example.com', 'a.example.com:80', '10.0.0.1', 'private'],
  ['', '127.0.0.2', '127.0.0.2:80', undefined, 'private'],
  ['10.9.9.9:7777', '', '10.9.9.9:7777', undefined, 'denied'],
  ['0.0.0.0:7777', '', '0.0.0.0:7777', undefined, 'denied'],
  ['*:7777', '', '1.1.1.1:7777', undefined, undefined],
  ['engine.example.com:2375', '', 'engine.example.com:2375', '10.8.8.8', 'denied'],
])('config %j and API %j: %s at %s is %s', (configured, granted, asked, address, objection) => {
  const rules = (written) => written.split(' ').filter(Boolean).map(readRule);
  const own = { denied: rules('10.8.8.8:2375'), ownAddresses: ['10.9.9.9'], ownPorts: [7777] };
  const policy = { configured: rules(configured), granted: rules(granted), ...own };
  expect(judge(policy, readRule(asked), address)).toBe(objection);
});

test("the server's NO_PROXY is read as curl reads it", () => {
  const asked = [
    'corp.test:80',
    'a.corp.test:80',
    'badcorp.test:80',
    'b.test:22',
    'b.test:80',
    '10.1.1.1:80',
    '[::1]:80',
  ];
  const exempt = asked.filter((each) => isExempt('.corp.test, b.test:22,10.0.0.0/8', readRule(each)));
  expect(exempt).toEqual(['corp.test:80', 'a.corp.test:80', 'b.test:22', '10.1.1.1:80']);
});

test("a user's list of refusals keeps the newest, and crowds out nobody else's", () => {
  const refusals = new Refusals();
  const note = (userId, host) => refusals.note(userId, new Refused({ host, port: 443 }, 'unlisted'));
  note('bob', 'bob.test');
  for (let n = 0; n <= MAX_REFUSALS_PER_USER; n++) note('ada', `${n}.test`);
  expect(refusals.of('ada').map(({ host }) => Number.parseInt(host, 10))).toEqual(
    Array.from({ length: MAX_REFUSALS_PER_USER }, (_, n) => MAX_REFUSALS_PER_USER - n),
  );
  expect(refusals.of('bob')).toHaveLength(1);
});
