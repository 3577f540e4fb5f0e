// A server whose Claude Code, the real one from the sandbox image, talks to the scripted API.
import { once } from 'node:events';
import { existsSync, mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { delimiter, join, resolve } from 'node:path';
import { ChatClient } from './chat-client.ts';
import { createMock } from './mock-anthropic.mjs';
import { docker, SANDBOX_IMAGE } from './needs.ts';
import { TestServer } from './server.ts';

/** The host's address on the engine's own bridge, which every container with a network can reach. */
export const hostAddress = () =>
  docker('network', 'inspect', 'bridge', '-f', '{{(index .IPAM.Config 0).Subnet}}').replace(/\d+\/\d+$/, '1');

/** `options` are those of createMock. `requests` fills as each one ends. */
export async function startMockApi(host = hostAddress(), options = {}) {
  const requests = [];
  const server = createMock({ onRequest: (request) => requests.push(request), ...options }).listen(0, host);
  await once(server, 'listening');
  const url = `http://${host}:${server.address().port}`;
  return {
    url,
    requests,
    /** For `sandbox.env`. */
    env: { ANTHROPIC_BASE_URL: url, ANTHROPIC_AUTH_TOKEN: 'made-up', CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1' },
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}

/** A ~/.claude.json that skips the first-run wizard, which would call the real API. */
export const seededSettings = (trustedFolder = '/workspace') =>
  JSON.stringify({ hasCompletedOnboarding: true, projects: { [trustedFolder]: { hasTrustDialogAccepted: true } } });

/** A folder that holds the image's `claude`. Tests on `local` never run one that the machine has. */
export function claudeFromImage(): string {
  const imageId = docker('image', 'inspect', '-f', '{{.Id}}', SANDBOX_IMAGE).slice(-12);
  const folder = resolve('node_modules/.cache', `claude-${imageId}`);
  if (existsSync(join(folder, 'claude'))) return folder;
  mkdirSync(folder, { recursive: true });
  const partial = join(folder, `partial-${process.pid}`);
  const container = docker('create', SANDBOX_IMAGE);
  docker('cp', '--follow-link', `${container}:/usr/local/bin/claude`, partial);
  docker('rm', '-v', container);
  renameSync(partial, join(folder, 'claude'));
  return folder;
}

/** `await new ClaudeServer(config).start()`, and `dispose()` at the end. The driver is `docker` unless it says otherwise. */
export class ClaudeServer extends TestServer {
  mock;
  private readonly clients: ChatClient[] = [];

  constructor(readonly config = {}) {
    super(config);
  }

  /** Starts the scripted API and writes the config, for a test that runs a command other than `start`. */
  async prepare() {
    if (this.mock) return this;
    const isLocal = this.config.sandbox?.driver === 'local';
    this.mock = await startMockApi(isLocal ? '127.0.0.1' : undefined);
    const env = { ...this.mock.env, ...this.config.sandbox?.env };
    this.configure({ ...this.config, sandbox: { driver: 'docker', ...this.config.sandbox, env } });
    if (!isLocal) return this;
    this.env.PATH = claudeFromImage() + delimiter + this.env.PATH;
    writeFileSync(join(this.home, '.claude.json'), seededSettings(this.home));
    return this;
  }

  override async start(args?: string[]) {
    await this.prepare();
    return super.start(args);
  }

  /** A client that is closed with the server. See ChatClient for the options. */
  chat(options = {}) {
    const client = new ChatClient(this, options);
    this.clients.push(client);
    return client;
  }

  /** Runs a shell command in the owner's container, which must be running. */
  sh(command: string, ...args: string[]) {
    return docker('exec', this.containerOf(), 'sh', '-c', command, 'sh', ...args);
  }

  /** Starts the owner's container, and lets Claude Code's own interface go straight to its prompt in /workspace. */
  async seedWizard() {
    const client = this.chat();
    await client.call('folders.list');
    client.close();
    this.sh('printf %s "$1" >~/.claude.json', seededSettings());
    return this;
  }

  override async dispose() {
    for (const client of this.clients) client.close();
    await super.dispose();
    this.mock?.close();
  }
}
