// The page that a preview's address shows in place of the app.
import { createHash } from 'node:crypto';
import type { ServerResponse } from 'node:http';
import type { SandtermError } from '../protocol/errors.ts';
import { framingPolicy } from './headers.ts';

/** No request under this path reaches an app. */
export const OWN_PATH = '/.sandterm/';

/** Tells `sandterm doctor` that its request reached the server, and whether as a socket. */
export const NOTICE_HEADER = 'sandterm-notice';

const STYLE = `:root{color-scheme:light dark;font:15px/1.5 system-ui,sans-serif}
body{display:grid;place-content:center;min-height:90vh;margin:0 24px;text-align:center}
h1{margin:0;font-size:19px;font-weight:600}p{max-width:32em;margin:8px auto;opacity:.75}`;
const WAIT = `(async () => {
  const isBack = () => fetch('${OWN_PATH}ready').then(({ status }) => status === 204 || status === 401, () => false);
  do await new Promise((wake) => setTimeout(wake, 1000)); while (!(await isBack()));
  location.reload();
})()`;

const hashOf = (text: string) => `'sha256-${createHash('sha256').update(text).digest('base64')}'`;
const POLICY = `default-src 'none'; connect-src 'self'; style-src ${hashOf(STYLE)}; script-src ${hashOf(WAIT)}`;
const escaped = (text: string) => text.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`);

export function sendNotice(response: ServerResponse, error: SandtermError<string>, framers: string[]): void {
  const isAbsent = error.code === 'NOT_FOUND' || error.code === 'SANDBOX_STOPPED';
  const [title = '', ...rest] = escaped(error.message).split(/(?<=\.) /);
  if (isAbsent) rest.push('This page reloads by itself when a program listens there.');
  response.writeHead(isAbsent || error.httpStatus === 503 ? 502 : error.httpStatus, {
    'content-type': 'text/html; charset=utf-8',
    [NOTICE_HEADER]: response.req.headers.upgrade ? 'socket' : 'page',
    'cache-control': 'no-store',
    'referrer-policy': 'no-referrer',
    'content-security-policy': `${POLICY}; ${framingPolicy(framers)}`,
  });
  response.end(`<!doctype html><html lang="en"><meta name="viewport" content="width=device-width,initial-scale=1">
<title>${title}</title><style>${STYLE}</style><main><h1>${title}</h1><p>${rest.join(' ')}</p></main>
${isAbsent ? `<script>${WAIT}</script>` : ''}`);
}
