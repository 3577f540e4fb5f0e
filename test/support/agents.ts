// A server with two real agents, Claude Code and OpenCode, that both talk to the scripted API.
import { spawnSync } from 'node:child_process';
import { ClaudeServer } from './claude.ts';
import { missingEngine, needing } from './needs.ts';

const AGENT_IMAGE = 'sandterm-test-agent';

export const missingAgents =
  missingEngine ||
  (spawnSync('docker', ['image', 'inspect', AGENT_IMAGE]).status !== 0 &&
    'The image with OpenCode is missing: scripts/test-agent-image');
export const withAgents = needing(missingAgents);

/** An entry of `chat.backends`. */
export const openCode = (apiUrl: string, command = ['opencode', 'acp']) => ({
  protocol: 'acp',
  name: 'OpenCode',
  command,
  env: {
    ANTHROPIC_API_KEY: 'made-up',
    OPENCODE_DISABLE_MODELS_FETCH: '1',
    OPENCODE_DISABLE_PROJECT_CONFIG: '1',
    OPENCODE_CONFIG_CONTENT: JSON.stringify({
      model: 'anthropic/claude-sonnet-4-5',
      enabled_providers: ['anthropic'],
      provider: { anthropic: { options: { baseURL: `${apiUrl}/v1` } } },
      permission: { bash: 'ask', edit: 'ask' },
      autoupdate: false,
      share: 'disabled',
    }),
  },
});

export class AgentsServer extends ClaudeServer {
  override async prepare() {
    if (this.mock) return this;
    await super.prepare();
    this.setBackends({ opencode: openCode(this.mock.url) });
    return this;
  }

  /** On a loaded machine, OpenCode can take over a minute to its first word. */
  override chat(options = {}) {
    return Object.assign(super.chat(options), { waitMs: 170_000 });
  }

  /** Writes the config file again. */
  setBackends(backends: object) {
    const sandbox = { driver: 'docker', image: AGENT_IMAGE, env: this.mock.env };
    this.configure({ ...this.config, sandbox, chat: { backends } });
  }
}
