// The gateway from inside a container, with the real Claude Code.
import { execFileSync } from 'node:child_process';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { API_KEY, everythingIn, message, startUpstream } from '../gateway/support.ts';
import { ChatClient } from '../support/chat-client.ts';
import { hostAddress } from '../support/claude.ts';
import { docker, SANDBOX_IMAGE, withDocker } from '../support/needs.ts';
import { freePort, startServer, TestServer } from '../support/server.ts';
import { PlainClient, V1Client } from '../support/terminal-clients.ts';

const curl = (token = '$ANTHROPIC_AUTH_TOKEN') =>
  `curl -so /dev/null -w '%{http_code}' -H "x-api-key: ${token}" -d @- $ANTHROPIC_BASE_URL/v1/messages/count_tokens`;
const ask = (token?: string) => `echo {} | ${curl(token)}`;
let upstream;

beforeAll(async () => {
  upstream = await startUpstream();
  return upstream.close;
});

withDocker('network: gateway', () => {
  let server: TestServer;
  let ada;
  const usage = async (route, token?: string) => (await server.api(`GET ${route}`, { token })).body.usage;

  beforeAll(async () => {
    server = new TestServer({
      logLevel: 'debug',
      sandbox: { driver: 'docker', network: 'gateway' },
      gateway: { upstream: upstream.url, port: 0, dailyTokens: 3000 },
    });
    server.env.SANDTERM_GATEWAY_API_KEY = API_KEY;
    await server.start();
    ada = { port: server.port, key: await server.addUser('ada') };
  });
  afterAll(() => server.dispose());

  test('Claude Code works, tools included, and the key is nowhere in the sandbox or the log', async () => {
    const shell = new PlainClient(server);
    const token = await shell.run('echo $ANTHROPIC_AUTH_TOKEN');
    const answer = await shell.run("claude -p 'mock:bash env | grep ANTHROPIC' --allowedTools Bash </dev/null");
    expect(answer).toMatch(/tool result:.*ANTHROPIC_BASE_URL/s);
    expect(await usage('/api/usage')).toMatchObject([{ requests: 2, countedTokens: 2200 }]);

    const everything = everythingIn(server.containerOf());
    // The search does see variables and transcripts.
    expect([token, 'mock:bash env'].map((text) => everything.includes(text))).toEqual([true, true]);
    expect((everything + shell.text + server.log).includes(API_KEY)).toBe(false);
    expect(server.log).not.toContain(token);
  });

  test("Claude Code's own interface starts in a new home, and answers", async () => {
    const screen = new V1Client(ada, { cols: 120, rows: 40 });
    await screen.id();
    // Answers the question about trusting the folder, and leaves the wizard to the server.
    const trust = 's|}|,"projects":{"/workspace":{"hasTrustDialogAccepted":true}}}|';
    screen.type(`sed -i '${trust}' ~/.claude.json && claude 'mock:say over the gateway'\r`);
    await screen.sees(/(?<!say )over the gateway/);
    screen.send({ type: 'kill' });
    await screen.frame('exit');
  });

  test('the sandbox has no interface but its loopback, and no port there but the gateway', async () => {
    const shell = new PlainClient(server);
    expect(await shell.run('cat /proc/net/route | wc -l')).toBe('1');
    expect(docker('inspect', '--format', '{{.HostConfig.NetworkMode}}', server.containerOf())).toBe('none');
    for (const port of [server.port, new URL(upstream.url).port]) {
      expect(await shell.run(`curl -s http://127.0.0.1:${port}/healthz; echo $?`)).toBe('7');
    }
    expect(await shell.run(ask())).toBe('200');
  });

  test('the supervisor carries large requests side by side', async () => {
    const big = `{ printf '{}'; head -c 8000000 /dev/zero | tr '\\0' ' '; } | ${curl()}`;
    expect(await new PlainClient(server).run(`for i in 1 2 3; do ${big} & done; wait`)).toBe('200200200');
    expect(upstream.requests.at(-1).headers['content-length']).toBe('8000002');
  });

  test('the supervisor drops connections past its limit, and runs on', async () => {
    const script = `const all = Array.from({ length: 300 }, () => net.connect(7778, '127.0.0.1').on('error', () => {}).resume());
      const closed = () => all.filter((socket) => socket.destroyed).length;
      for (const socket of all) socket.on('close', () => closed() >= 44 && process.exit(console.log(closed())));`;
    const inSandbox = (...argv) => docker('exec', server.containerOf(), ...argv);
    const supervisor = inSandbox('pgrep', '-x', 'sandterm-keeper');
    expect(inSandbox('timeout', '30', 'node', '-e', script)).toBe('44');
    await expect.poll(() => new PlainClient(server).run(ask())).toBe('200');
    expect(inSandbox('pgrep', '-x', 'sandterm-keeper')).toBe(supervisor);
  });

  test('hanging up in the sandbox ends the request upstream', async () => {
    const body = message('mock:slow 2000 50');
    const stream = `curl -sN -H "x-api-key: $ANTHROPIC_AUTH_TOKEN" -d '${body}' $ANTHROPIC_BASE_URL/v1/messages`;
    expect(await new PlainClient(server).run(`${stream} | head -1`)).toBe('event: message_start');
    await expect.poll(() => upstream.requests.at(-1).aborted).toBe(true);
    await expect.poll(() => usage('/api/usage')).toMatchObject([{ requests: 3 }]);
  });

  test("Claude Code says at once that the budget is spent, and another user's is untouched", async () => {
    const answer = await new PlainClient(server).run("claude -p 'mock:say hi' </dev/null 2>&1");
    expect(answer).toContain('You have used your daily budget of 3,000 tokens');
    expect(await new PlainClient(ada).run(ask())).toBe('200');
    expect(await usage('/api/usage', ada.key)).toMatchObject([{ name: 'ada' }]);
    expect(await usage('/api/admin/usage')).toMatchObject([{ name: 'owner' }, { name: 'ada' }]);
    expect((await server.api('GET /api/admin/usage', { token: ada.key })).status).toBe(403);
  });

  test('the gateway is back after the supervisor is killed, and a call waits while the server is away', async () => {
    const shell = new PlainClient(ada);
    await shell.run('pkill -9 -x sandterm-keeper');
    await expect.poll(() => shell.run(ask())).toBe('200');

    await server.api('POST /api/sandbox/stop', { token: ada.key });
    const kept = new V1Client(ada);
    kept.type(`echo ready$((0+1)); until [ -e go ]; do sleep 0.1; done; echo "got $(${ask()})"\r`);
    await kept.sees('ready1');
    const [{ userId }] = await usage('/api/usage', ada.key);
    await server.stop('SIGKILL');
    // Waits for a connection to port 7778.
    const call = 'touch go; until grep -q ":1E62 01" /proc/net/tcp; do sleep 0.1; done';
    docker('exec', server.containerOf(userId), 'sh', '-c', call);
    await server.start();
    await new V1Client(ada, { terminal: await kept.id() }).sees('got 200');
  });

  test("an admin revokes a user's token, and removing the user kills the next one", async () => {
    const [{ userId }] = await usage('/api/usage', ada.key);
    const shell = new PlainClient(ada);
    expect(await shell.run(ask())).toBe('200');
    expect((await server.api(`DELETE /api/admin/users/${userId}/gateway-token`)).status).toBe(204);
    expect(await shell.run("claude -p 'mock:say hi' </dev/null 2>&1")).toContain('wrong or was revoked');

    const token = await new PlainClient(ada).run('echo $ANTHROPIC_AUTH_TOKEN');
    const other = new PlainClient(server);
    expect(await other.run(ask(token))).toBe('200');
    await server.cli('user', 'remove', 'ada');
    expect(await other.run(ask(token))).toBe('401');
  });
});

withDocker('other setups', () => {
  test('a chat uses the gateway with the internet on too, and a restart takes the internet away at once', async () => {
    const gateway = { apiKey: API_KEY, upstream: upstream.url, port: 0 };
    const sandbox = { driver: 'docker', env: { CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1' } };
    const server = await startServer({ sandbox, gateway });
    const chat = new ChatClient(server);
    expect(await chat.say(await chat.create(), 'mock:say hello')).toMatchObject({ status: 'success', text: 'hello' });
    expect(everythingIn(server.containerOf()).includes(API_KEY)).toBe(false);

    const onTheHost = await startUpstream(hostAddress());
    onTestFinished(onTheHost.close);
    const probe = `curl -so /dev/null ${onTheHost.url}; echo $?; ${ask()}`;
    expect(await new PlainClient(server).run(probe)).toBe('0\n200');
    await server.stop();
    server.configure({ sandbox: { ...sandbox, network: 'gateway' }, gateway });
    expect(await new PlainClient(await server.start()).run(probe)).toBe('7\n200');
  });

  test('an image with no node reaches the gateway, and with no supervisor it does by gateway.url', async () => {
    const image = `sandterm-test-no-node-${process.pid}`;
    const input = `FROM ${SANDBOX_IMAGE}\nUSER root\nRUN rm /usr/local/bin/node`;
    execFileSync('docker', ['build', '-q', '-t', image, '-'], { input, stdio: 'pipe' });
    onTestFinished(() => void docker('rmi', '-f', image));
    const sandbox = { driver: 'docker', image };
    const [host, port] = [hostAddress(), await freePort()];
    const gateway = { apiKey: API_KEY, upstream: upstream.url, host, port };

    const server = await startServer({ sandbox, gateway });
    expect(await new PlainClient(server).run(`command -v node; ${ask()}`)).toBe('200');
    await server.stop();
    server.configure({
      sandbox: { ...sandbox, supervisor: false },
      gateway: { ...gateway, url: `http://${host}:${port}` },
    });
    expect(await new PlainClient(await server.start()).run(ask())).toBe('200');
  });
});
