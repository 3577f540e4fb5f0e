// Headers on their way to an app and back. The app believes that it is at localhost, and learns nothing of Sandterm.
import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import { cookiesOf, FOR_FRAMES } from './cookie.ts';

const HOP_BY_HOP = /^(connection|keep-alive|proxy-.*|te|trailer|upgrade)$/;
/** What a proxy in front says of the visitor, its own sign-in included. Frameworks would also check these hosts. */
const FROM_PROXIES =
  /^(forwarded|x-real-ip|(x-forwarded|x-auth-request|cf-access|x-goog-iap|x-amzn-oidc|x-pomerium)-.*)$/;
/** These act on a proxy in front, on sibling names, or on Sandterm's own paths, whose addresses NEL would report. */
const REACHING_FURTHER = /^(clear-site-data|strict-transport-security|alt-svc|nel|service-worker-allowed|x-accel-.*)$/;
const LOOPBACK_URL = /^(?:https?:)?\/\/(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1?\]):(\d+)(?=[/?#]|$)/i;

export interface Passage {
  /** The preview's, as the browser sees it. */
  origin: string;
  port: number;
  isFramed: boolean;
  /** What the names of Sandterm's own cookies contain. */
  ownCookies: string[];
  identityHeader?: string;
  /** The pages that may show it in a frame. */
  framers: string[];
}

const without = (headers: IncomingHttpHeaders, isDropped: (name: string) => boolean): IncomingHttpHeaders =>
  Object.fromEntries(Object.entries(headers).filter(([name]) => !HOP_BY_HOP.test(name) && !isDropped(name)));

const isOwn = (pair: string, { ownCookies }: Passage) => ownCookies.some((name) => pair.includes(name));

export function headersForApp(request: IncomingMessage, passage: Passage): IncomingHttpHeaders {
  const { origin, referer } = request.headers;
  const host = `localhost:${passage.port}`;
  const rewritten = ['cookie', 'referer', 'expect', passage.identityHeader];
  const cookie = cookiesOf(request).filter((pair) => !isOwn(pair, passage));
  return {
    ...without(request.headers, (name) => FROM_PROXIES.test(name) || rewritten.includes(name)),
    host,
    ...(cookie.length > 0 && { cookie: cookie.join('; ') }),
    // Every other origin was refused by now.
    ...(origin && { origin: `http://${host}` }),
    ...(referer?.startsWith(`${passage.origin}/`) && {
      referer: `http://${host}${referer.slice(passage.origin.length)}`,
    }),
  };
}

function confineCookie(cookie: string, passage: Passage): string[] {
  const [pair = '', ...attributes] = cookie.split(';');
  if (isOwn(pair, passage)) return [];
  const replaced = passage.isFramed ? /^\s*(domain|samesite|secure|partitioned)\s*(=|$)/i : /^\s*domain\s*(=|$)/i;
  const kept = [pair, ...attributes.filter((attribute) => !replaced.test(attribute))].join(';');
  return [passage.isFramed ? `${kept}; ${FOR_FRAMES}` : kept];
}

/** It also overrides an app's X-Frame-Options, which would keep it from showing beside the terminal. */
export const framingPolicy = (framers: string[]): string => `frame-ancestors 'self' ${framers.join(' ')}`;

export function headersForBrowser({ headers }: IncomingMessage, passage: Passage): IncomingHttpHeaders {
  const { location, 'set-cookie': cookies = [], 'cache-control': caching = '' } = headers;
  const policy = String(headers['content-security-policy'] ?? '').replace(/frame-ancestors[^;,]*;?/gi, '');
  const toPreview = (url: string, port: string) => (Number(port) === passage.port ? passage.origin : url);
  const forBrowser = caching
    .split(',')
    .map((each) => each.trim())
    .filter((each) => !/^(public|private|s-maxage=.*)?$/i.test(each));
  return {
    ...without(headers, (name) => REACHING_FURTHER.test(name) || name === 'transfer-encoding'),
    ...(location && { location: location.replace(LOOPBACK_URL, toPreview) }),
    'set-cookie': cookies.flatMap((cookie) => confineCookie(cookie, passage)),
    'content-security-policy': [policy.trim() || [], framingPolicy(passage.framers)].flat().join(', '),
    'cross-origin-resource-policy': 'same-origin',
    // A shared cache in front would hand it to people with no pass.
    'cache-control': [...forBrowser, 'private'].join(', '),
  };
}
