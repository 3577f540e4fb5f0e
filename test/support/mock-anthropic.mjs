#!/usr/bin/env node
import { randomUUID } from 'node:crypto';
import { appendFileSync } from 'node:fs';
// A scripted stand-in for the Anthropic Messages API. No dependencies.
//
//   node mock-anthropic.mjs      env: HOST (127.0.0.1), PORT (8787), MOCK_KEY, MOCK_LOG (JSONL file)
//   import { createMock } from './mock-anthropic.mjs'; createMock({ key, onRequest }).listen(0)
//
// The last directive in the newest user turn decides the reply:
//   mock:say TEXT            stream TEXT word by word
//   mock:slow N MS           stream N words, MS apart
//   mock:think TEXT          a thinking block, then TEXT
//   mock:tool NAME {json}    one tool_use; its tool_result is then echoed as text
//   mock:bash COMMAND        short for mock:tool Bash {"command":...}
//   mock:history             list the directives of the whole conversation (proves a resume)
//   mock:info                report the model and the images received
//   mock:status CODE [N]     answer HTTP CODE (only the first N times, if N is given)
//   mock:cut                 drop the connection in the middle of the stream (first attempt only)
//   mock:hang                never answer
//   mock:refuse              some words and then a refusal (first attempt only)
//   mock:quota STATUS        answer with a subscription's rate limit headers, such as allowed_warning
// Anything else, and any side call, is answered "ok".
import http from 'node:http';
import { text as readText } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';

const ERRORS = {
  400: 'invalid_request_error',
  401: 'authentication_error',
  403: 'permission_error',
  404: 'not_found_error',
  429: 'rate_limit_error',
  529: 'overloaded_error',
};
const id = (prefix) => `${prefix}_${randomUUID().replaceAll('-', '')}`;
const blocksOf = (c) => (typeof c === 'string' ? [{ type: 'text', text: c }] : (c ?? []));
const textOf = (c) =>
  blocksOf(c)
    .map((b) => b.text ?? `[${b.type}]`)
    .join('\n');
const directives = (blocks) =>
  blocks.filter((b) => b.type === 'text').flatMap((b) => [...b.text.matchAll(/^mock:(\w+) ?(.*)$/gm)]);
const userBlocks = (messages) => messages.filter((m) => m.role === 'user').flatMap((m) => blocksOf(m.content));
const say = (text, more) => ({ blocks: [{ type: 'text', text }], ...more });
const tool = (name, input) => ({ blocks: [{ type: 'tool_use', id: id('toolu'), name, input }] });

const quotaHeaders = (status) => {
  const reset = Math.round(Date.now() / 1000) + 3600;
  const fields = { status, reset, 'representative-claim': 'five_hour', '5h-reset': reset };
  Object.assign(fields, { '5h-utilization': 0.92, '5h-surpassed-threshold': 0.9 });
  return Object.fromEntries(Object.entries(fields).map(([name, v]) => [`anthropic-ratelimit-unified-${name}`, `${v}`]));
};

function script(body, attempts) {
  // Side calls offer no tools. They quote the user's text, so they must not run its directive.
  if (!body.tools?.length) {
    const wantsTitle = body.output_config?.format?.schema?.properties?.title;
    return say(wantsTitle ? '{"title":"Mock title"}' : 'ok');
  }
  // The CLI adds messages and blocks of its own: take all user blocks after the last assistant message.
  const turn = userBlocks(body.messages.slice(body.messages.findLastIndex((m) => m.role === 'assistant') + 1));
  const [line, verb, arg] = directives(turn).at(-1) ?? [];
  const result = turn.findLast((b) => b.type === 'tool_result');
  if (!verb && result)
    return say(`tool ${result.is_error ? 'error' : 'result'}: ${textOf(result.content).slice(0, 2000)}`);
  const [a, b] = (arg ?? '').split(' ');
  const key = `${body.metadata?.user_id} ${line}`; // user_id holds the session id
  const attempt = (attempts.get(key) ?? 0) + 1;
  attempts.set(key, attempt);
  switch (verb) {
    case 'say':
      return say(arg);
    case 'slow':
      return say(Array.from({ length: +a }, (_, i) => `w${i}`).join(' '), { delay: +b });
    case 'think':
      return { blocks: [{ type: 'thinking', thinking: 'Let me think.', signature: 'mock' }, ...say(arg).blocks] };
    case 'tool':
      return tool(a, JSON.parse(arg.slice(a.length).trim() || '{}'));
    case 'bash':
      return tool('Bash', { command: arg, description: 'scripted command' });
    case 'history':
      return say(
        `history: ${directives(userBlocks(body.messages))
          .map((d) => d[0])
          .join(' | ')}`,
      );
    case 'info':
      return say(
        JSON.stringify({
          model: body.model,
          images: turn.filter((x) => x.type === 'image').map((x) => x.source.media_type),
        }),
      );
    case 'cut':
      return say('one two three four five six', { delay: 30, cutAfter: attempt === 1 ? 3 : undefined });
    case 'hang':
      return { hangs: true };
    case 'refuse':
      if (attempt > 1) return say('second answer');
      return { blocks: [...say('first answer').blocks, ...say('and more').blocks], refuses: true };
    case 'quota':
      return say('ok', { headers: quotaHeaders(a) });
    case 'status':
      return b && attempt > +b ? say('recovered') : { status: +a };
    default:
      return say('ok');
  }
}

async function reply(res, body, { blocks, delay = 0, cutAfter, refuses, headers }) {
  const stop_reason = refuses ? 'refusal' : blocks.some((b) => b.type === 'tool_use') ? 'tool_use' : 'end_turn';
  const stop_details = refuses ? { type: 'refusal', category: 'cyber', explanation: null } : undefined;
  const message = {
    id: id('msg'),
    type: 'message',
    role: 'assistant',
    model: body.model,
    content: [],
    stop_reason: null,
    stop_sequence: null,
    usage: { input_tokens: 1000, output_tokens: 1 },
  };
  if (!body.stream)
    return json(res, 200, {
      ...message,
      content: blocks,
      stop_reason,
      usage: { input_tokens: 1000, output_tokens: 100 },
    });
  res.writeHead(200, { 'content-type': 'text/event-stream', ...headers });
  const send = (type, data) => res.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...data })}\n\n`);
  send('message_start', { message });
  for (const [index, block] of blocks.entries()) {
    const start = (content_block) => send('content_block_start', { index, content_block });
    const delta = (d) => send('content_block_delta', { index, delta: d });
    if (block.type === 'tool_use') {
      start({ ...block, input: {} });
      delta({ type: 'input_json_delta', partial_json: JSON.stringify(block.input) });
    } else if (block.type === 'thinking') {
      start({ type: 'thinking', thinking: '', signature: '' });
      delta({ type: 'thinking_delta', thinking: block.thinking });
      delta({ type: 'signature_delta', signature: block.signature });
    } else {
      start({ type: 'text', text: '' });
      for (const [i, text] of block.text.split(/(?<= )/).entries()) {
        if (res.destroyed) return;
        if (i === cutAfter) return res.destroy();
        delta({ type: 'text_delta', text });
        if (delay) await sleep(delay);
      }
    }
    send('content_block_stop', { index });
  }
  send('message_delta', { delta: { stop_reason, stop_details, stop_sequence: null }, usage: { output_tokens: 100 } });
  send('message_stop');
  res.end();
}

const json = (res, status, value) =>
  res.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(value));
const fail = (res, status, message = `mock ${status}`) =>
  json(res, status, { type: 'error', error: { type: ERRORS[status] ?? 'api_error', message } });

export function createMock({ key, onRequest } = {}) {
  const attempts = new Map();
  return http.createServer(async (req, res) => {
    let body;
    res.on('close', () =>
      onRequest?.({
        at: Date.now(),
        method: req.method,
        url: req.url,
        headers: req.headers,
        body,
        status: res.statusCode,
        aborted: !res.writableEnded,
      }),
    );
    try {
      const raw = await readText(req);
      body = raw ? JSON.parse(raw) : undefined;
      const path = req.url.split('?')[0];
      if (req.method !== 'POST' || !path.startsWith('/v1/messages')) return fail(res, 404);
      if (key && req.headers['x-api-key'] !== key) return fail(res, 401, 'invalid x-api-key');
      if (path === '/v1/messages/count_tokens') return json(res, 200, { input_tokens: Math.ceil(raw.length / 4) });
      const plan = script(body, attempts);
      if (plan.hangs) return;
      await (plan.status ? fail(res, plan.status) : reply(res, body, plan));
    } catch (error) {
      if (res.headersSent) res.destroy();
      else fail(res, 400, String(error));
    }
  });
}

if (process.argv[1] && import.meta.url === pathToFileURL(process.argv[1]).href) {
  const { HOST = '127.0.0.1', PORT = 8787, MOCK_KEY, MOCK_LOG } = process.env;
  const onRequest = MOCK_LOG ? (r) => appendFileSync(MOCK_LOG, `${JSON.stringify(r)}\n`) : undefined;
  const server = createMock({ key: MOCK_KEY, onRequest });
  server.listen(+PORT, HOST, () => console.log(`mock listening on http://${HOST}:${server.address().port}`));
}
