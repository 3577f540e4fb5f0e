// Every route and every frame, tried by each kind of caller. A new one fails here until it has its row.
import { subscribe } from 'node:diagnostics_channel';
import Sqlite from 'better-sqlite3';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { HelperServer } from '../../dist/server/index.js';
import { ClientMessageSchema } from '../../server/protocol/chat.ts';
import { TerminalClientFrameSchema } from '../../server/protocol/terminal.ts';
import { ChatClient } from '../support/chat-client.ts';
import { ClaudeServer } from '../support/claude.ts';
import { withDocker } from '../support/needs.ts';
import { upgradeStatus, V1Client } from '../support/terminal-clients.ts';

// Statuses for: anonymous, a guest, another user, an admin, and last the owner of the thing, who may use it up.
const ANYONE = (status = 200) => Array(5).fill(status);
const SIGNED_IN = [401, 200, 200, 200, 200];
const USERS = (status = 200) => [401, 403, status, status, status];
const OWNER = (status = 200) => [401, 403, 404, 404, status];
const ADMIN = (status = 200) => [401, 403, 403, status, 403];

const ROUTES = {
  'GET /': ANYONE(),
  'GET /assets/:file': ANYONE(404),
  'GET /:file(^[\\w-]+\\.\\w+$)': ANYONE(404),
  'OPTIONS *': ANYONE(400),
  'GET /healthz': ANYONE(),
  'GET /readyz': ANYONE(),
  'GET /api/sign-in': ANYONE(),
  'GET /auth/oidc/start': ANYONE(302),
  'GET /auth/oidc/callback': ANYONE(302),
  'GET /api/me': SIGNED_IN,
  'POST /api/tickets': SIGNED_IN,
  'GET /ws': [401, 101, 101, 101, 101],
  'GET /chat': USERS(101),
  'GET /events': USERS(101),
  // No port or key is given. By default ssh is for the server's owner, who is the admin here.
  'GET /tunnel': USERS(400),
  'GET /ssh': ADMIN(400),
  'POST /api/ssh': ADMIN(),
  'POST /api/logins': ANYONE(),
  'POST /api/logins/confirm': USERS(400),
  'POST /api/logins/token': ANYONE(400),
  'GET /api/openapi.json': USERS(),
  'POST /api/session': USERS(),
  'DELETE /api/session': USERS(204),
  'GET /api/credentials': USERS(),
  'POST /api/tokens': USERS(),
  'DELETE /api/credentials/:id': OWNER(204),
  'GET /api/usage': USERS(),
  // With no gateway here, 404 is what those get who are let through.
  'DELETE /api/gateway-token': USERS(404),
  'PUT /api/files/content': USERS(201),
  'GET /api/files/content': USERS(),
  'GET /api/files': USERS(),
  'PUT /api/files/text': USERS(),
  'GET /api/files/text': USERS(),
  'POST /api/files/folders': USERS(201),
  'GET /api/terminals': USERS(),
  'PUT /api/terminals/order': USERS(204),
  'GET /api/terminals/:id': OWNER(),
  'PATCH /api/terminals/:id': OWNER(),
  'GET /api/terminals/:id/jobs': OWNER(),
  // It has no such job. test/upkeep/jobs.test.ts tries one that it has.
  'DELETE /api/terminals/:id/jobs/:pid': OWNER(404),
  'POST /api/terminals/:id/shares': OWNER(),
  'POST /api/terminals/:id/restart': OWNER(),
  'POST /api/terminals/:id/recording': OWNER(),
  'DELETE /api/terminals/:id/recording': OWNER(204),
  'GET /api/recordings': USERS(),
  // There is no such recording. test/recordings/recordings.test.ts tries those that there are.
  'GET /api/recordings/:id': USERS(404),
  'DELETE /api/recordings/:id': USERS(404),
  'GET /api/admin/recordings': ADMIN(),
  'DELETE /api/admin/recordings/:id': ADMIN(404),
  'GET /api/ports': USERS(),
  'POST /api/previews': USERS(),
  'GET /api/previews/shares': USERS(),
  'POST /api/previews/shares': USERS(),
  'DELETE /api/previews/shares/:id': OWNER(204),
  'GET /api/sandbox': USERS(),
  'POST /api/sandbox/keepalive': USERS(),
  // With no time given, 400 is what those get who are let through.
  'PUT /api/sandbox/awake': USERS(400),
  'DELETE /api/sandbox/awake': USERS(),
  'GET /api/sandbox/disk': USERS(),
  'POST /api/sandbox/stop': USERS(),
  'POST /api/sandbox/rebuild': USERS(),
  'GET /api/templates': USERS(),
  // With no name given, 400 is what those get who are let through.
  'PUT /api/templates/current': USERS(400),
  'DELETE /api/templates/lost': USERS(204),
  'GET /api/settings': USERS(),
  'GET /api/secrets': USERS(),
  // With no fitting body, and no such secret, 400 and 404 are what those get who are let through.
  'PATCH /api/settings': USERS(400),
  'PUT /api/secrets/:name': USERS(400),
  'DELETE /api/secrets/:name': USERS(404),
  'GET /api/push': USERS(),
  // With no subscription given, 400 is what those get who are let through.
  'PUT /api/push/subscription': USERS(400),
  'DELETE /api/push/subscription': USERS(400),
  'POST /api/push/test': USERS(400),
  'GET /api/ssh-key': USERS(),
  'POST /api/ssh-key': USERS(),
  // With no address, and no such kind of job, 400 is what those get who are let through.
  'POST /api/clone': USERS(400),
  'GET /api/setup': USERS(),
  'POST /api/setup/skip': USERS(),
  'GET /api/setup/:kind': USERS(400),
  'POST /api/setup/:kind/answer': USERS(400),
  'POST /api/setup/:kind/cancel': USERS(400),
  'POST /api/setup/:kind/dismiss': USERS(400),
  'POST /api/setup/:kind/retry': USERS(400),
  'GET /metrics': ADMIN(),
  'GET /api/egress': USERS(),
  'GET /api/admin/egress': ADMIN(),
  // With no rule given, 400 and 404 are what those get who are let through.
  'POST /api/admin/egress': ADMIN(400),
  'DELETE /api/admin/egress/:id': ADMIN(404),
  'GET /api/admin/audit': ADMIN(),
  'GET /api/admin/usage': ADMIN(),
  'GET /api/admin/users': ADMIN(),
  'POST /api/admin/users': ADMIN(),
  'DELETE /api/admin/users/:id/gateway-token': ADMIN(404),
  'POST /api/admin/users/:id/token': ADMIN(),
  'POST /api/admin/users/:id/rebuild': ADMIN(204),
  'POST /api/admin/users/:id/stop': ADMIN(204),
  'POST /api/admin/users/:id/purge': ADMIN(204),
  'DELETE /api/admin/users/:id': ADMIN(204),
  'POST /api/admin/users/:id/restore': ADMIN(204),
  'DELETE /api/terminals/:id': OWNER(204),
};

/** What a view-only guest is told, if anything. Others never attach, and so never get to send. */
const TERMINAL_FRAMES = [
  [{ type: 'ack', bytes: 0 }],
  [{ type: 'ping' }],
  [{ type: 'input', data: 'x' }, 'READ_ONLY'],
  [{ type: 'resize', cols: 90, rows: 30 }, 'READ_ONLY'],
  [{ type: 'colors', foreground: '#ffffff', background: '#000000' }, 'READ_ONLY'],
  [{ type: 'kill' }, 'READ_ONLY'],
];
/** Chat requests that name nothing of anyone's. */
const UNOWNED = ['hello', 'ping', 'claude.check', 'chats.list', 'folders.recent', 'folders.list', 'chat.create'];
UNOWNED.push('chats.search', 'commands.list', 'paths.complete', 'sessions.list', 'worktree.check');
const OWNED = ['chat.open', 'chat.history', 'chat.rename', 'chat.configure', 'image.get', 'message.send', 'chat.move'];
const OWNED_LAST = [
  'chat.import',
  'chat.changes',
  'chat.diff',
  'chat.undo',
  'task.stop',
  'task.refresh',
  'wakeup.cancel',
  'message.cancel',
  'permission.respond',
  'run.stop',
  'chat.delete',
];

const typesIn = (schema) => schema.options.map(({ shape }) => shape.type.value).sort();

withDocker('who may do what', () => {
  const oidc = { issuer: 'http://127.0.0.1:1', clientId: 'unused', groups: ['unused'] };
  const server = new ClaudeServer({
    auth: { oidc },
    ports: { users: 'all' },
    profiles: { shell: { command: ['sh'] } },
  });
  const registered = new Set<string>();
  let helper;
  let [other, owner] = [];

  beforeAll(async () => {
    subscribe('fastify.initialization', ({ fastify }) =>
      fastify.addHook('onRoute', ({ method, url }) => {
        for (const each of [method].flat()) registered.add(`${each === 'HEAD' ? 'GET' : each} ${url}`);
      }),
    );
    await server.prepare();
    const { dataDir, env, root } = server;
    helper = new HelperServer({ dataDir, env, config: `${root}/sandterm.yaml`, port: 0, logLevel: 'silent' });
    const { port, pairingKey: key } = await helper.start();
    Object.assign(server, { port, key });
    [other, owner] = [await addUser('other'), await addUser('ann')];
  });
  afterAll(async () => {
    await helper.stop();
    await server.dispose();
  });

  async function addUser(name) {
    const { id, token } = (await server.api('POST /api/admin/users', { body: { name } })).body;
    return { id, token, key: token, port: server.port };
  }

  async function sharedTerminal() {
    const client = new V1Client(owner);
    const terminal = await client.id();
    const { token } = (await server.api(`POST /api/terminals/${terminal}/shares`, { ...owner, body: {} })).body;
    return { client, terminal, guest: { port: server.port, key: token } };
  }

  test('the tables below leave nothing out', async () => {
    expect([...registered].sort()).toEqual(Object.keys(ROUTES).sort());
    expect(TERMINAL_FRAMES.map(([{ type }]) => type).sort()).toEqual(typesIn(TerminalClientFrameSchema));
    expect([...UNOWNED, ...OWNED, ...OWNED_LAST].sort()).toEqual(typesIn(ClientMessageSchema));
  });

  test('OpenAPI describes every route of the API, with its schemas', async () => {
    const { paths } = (await server.api('GET /api/openapi.json')).body;
    for (const [method, path] of [...registered].map((route) => route.split(' '))) {
      if (path.startsWith('/api/'))
        expect(paths[path.replace(/:(\w+)/g, '{$1}')][method.toLowerCase()].summary).toBeTruthy();
    }
    expect(paths['/api/tokens'].post.requestBody.content['application/json'].schema.required).toEqual(['label']);
  });

  test('terminal frames', async () => {
    const { client, terminal, guest } = await sharedTerminal();
    for (const stranger of [other, server]) {
      const refused = new V1Client(stranger, { terminal });
      for (const [frame] of TERMINAL_FRAMES) refused.send(frame);
      expect((await refused.frame('error')).code).toBe('TERMINAL_NOT_FOUND');
    }
    const viewer = new V1Client(guest, { terminal });
    for (const [frame] of TERMINAL_FRAMES) viewer.send(frame);
    const errorsOf = ({ frames }) => frames.filter(({ type }) => type === 'error').map(({ code }) => code);
    await expect.poll(() => errorsOf(viewer)).toEqual(TERMINAL_FRAMES.flatMap(([, code]) => code ?? []));
    expect(await client.run('stty size')).toBe('24 80');
    for (const [frame] of TERMINAL_FRAMES) client.send(frame);
    await client.frame('exit');
    expect(errorsOf(client)).toEqual([]);
  });

  test('chat frames', async () => {
    const { guest } = await sharedTerminal();
    const hers = server.chat(owner);
    const strangers = [server.chat(other), server.chat()];
    const chatId = await hers.create();
    await hers.say(chatId, 'mock:tool Bash {"command":"sleep 600","run_in_background":true}');
    const { task } = await hers.next('task.updated');
    const { requestId } = await hers.prompt(chatId, 'mock:bash touch x');
    const images = [{ mediaType: 'image/png', data: 'aGk=' }];
    const { messageId } = await hers.call('message.send', { chatId, text: 'queued', images });
    const db = new Sqlite(`${server.dataDir}/sandterm.db`, { readonly: true });
    const fields = {
      chatId,
      requestId,
      messageId,
      before: messageId,
      taskId: task.id,
      wakeupId: 'none',
      index: 0,
      title: 'T',
      text: 'hi',
      allow: false,
      cwd: '.',
      query: 'queued',
      sessionId: db.prepare('SELECT sessionId FROM chats WHERE id = ?').pluck().get(chatId),
      path: '.',
    };
    db.close();

    for (const type of [...UNOWNED, ...OWNED, ...OWNED_LAST]) {
      for (const key of [undefined, guest.key]) {
        const outsider = new ChatClient(server, { origin: server.url });
        await outsider.send({ ...fields, type, key });
        expect([(await outsider.closed).code, outsider.frames.map(({ type }) => type)]).toEqual([4001, ['auth.error']]);
      }
      for (const stranger of strangers) {
        const reply = await stranger.request(type, fields);
        expect(reply.code ?? reply.type, type).toMatch(UNOWNED.includes(type) ? `${type}.ok` : /NOT_FOUND$/);
      }
      const reply = await hers.request(type, fields);
      const refusals = { 'chat.move': 'CHAT_BUSY', 'chat.undo': 'CHAT_BUSY', 'chat.diff': 'NOT_FOUND' };
      expect(reply.code ?? reply.type).toBe(refusals[type] ?? `${type}.ok`);
    }
    expect(
      strangers.flatMap(({ frames }) => frames).filter((frame) => (frame.chatId ?? frame.chat?.id) === chatId),
    ).toEqual([]);
  });

  test('routes', async () => {
    const { terminal, guest } = await sharedTerminal();
    const spare = await server.api('POST /api/tokens', { ...owner, body: { label: 'spare' } });
    const shared = await server.api('POST /api/previews/shares', { ...owner, body: { port: 3000 } });
    const ids = {
      shares: shared.body.id,
      terminals: terminal,
      credentials: spare.body.id,
      users: (await addUser('doomed')).id,
    };
    const found = {};
    for (const route of Object.keys(ROUTES)) {
      const [method, path] = route
        .replace(/(\w+)\/:id/, (_, kind) => `${kind}/${ids[kind]}`)
        .replace(':pid', '1')
        .replace(/:file.*|\*/, 'absent.js')
        .replace(/files\/(content|text)/, '$&?path=note')
        .replace('files/folders', '$&?path=folder')
        .replace(/ (?!\/)/, ' /')
        .split(' ');
      const fields = path.includes('previews')
        ? { port: 3000 }
        : { name: 'new', label: 'new', ids: [], path: 'note', text: '' };
      const body = /^P/.test(method) ? fields : undefined;
      found[route] = [];
      for (const token of [null, guest.key, other.key, server.key, owner.key]) {
        const socketUrl = `${server.url}${path}?${token ? `token=${token}` : ''}&terminal=none`;
        const isSocket = ['/ws', '/chat', '/events', '/tunnel', '/ssh'].includes(path);
        const status = isSocket
          ? await upgradeStatus(socketUrl)
          : (await server.api(`${method} ${path}`, { token, body })).status;
        found[route].push(status);
      }
    }
    expect(found).toEqual(ROUTES);
  });
});
