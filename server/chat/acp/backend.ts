// The agents of `chat.backends`: any command that speaks the Agent Client Protocol on its standard input and output.
import type { BackendSettings } from '../../config/chat.ts';
import type { SlashCommand } from '../../protocol/chat-finding.ts';
import { SandtermError } from '../../protocol/errors.ts';
import type { ExistingSandbox } from '../../sandbox/sandbox.ts';
import type { AgentOptions, Backend, OnAgentEvents } from '../backend.ts';
import { type Origin, PipedAgent } from '../piped-agent.ts';
import { spawnAgent } from '../spawn-agent.ts';
import { offerOf } from './choices.ts';
import { Wire, type WireState } from './wire.ts';

/** Per user: the folders whose commands are remembered. */
const MAX_FOLDERS = 20;

class AcpAgent extends PipedAgent<Wire> {
  async whenConfigured(): Promise<void> {
    const exit = await Promise.race([this.wire.configured, this.ended]);
    if (exit) throw new SandtermError(`${exit.errorCode}`, `${exit.error}`);
  }
}

function acpBackend(id: string, { name = id, command: argv, env }: BackendSettings): Backend {
  /** An agent names its commands only in a session, and to open one would run the project's plugins unasked. */
  const commandsByUser = new Map<string, Map<string, SlashCommand[]>>();

  function join(sandbox: ExistingSandbox, origin: Origin, options: AgentOptions, onEvents: OnAgentEvents) {
    const onCommands = (commands: SlashCommand[]) => {
      const others = [...(commandsByUser.get(sandbox.id) ?? [])].filter(([cwd]) => cwd !== options.cwd);
      commandsByUser.set(sandbox.id, new Map(others.slice(1 - MAX_FOLDERS)).set(options.cwd, commands));
    };
    const wire = (write: (frame: object) => void, saved?: WireState) =>
      new Wire({ name, onEvents, onCommands }, options, write, saved);
    return new AcpAgent(sandbox, origin, { name, exitCode: 'AGENT_EXITED', wire }, onEvents);
  }

  return {
    id,
    name,
    offer: offerOf({}, false),
    async start(sandbox, options, onEvents, onProgress) {
      const notInstalled = `${name} is not installed in the sandbox: there is no command "${argv[0]}".`;
      const process = await spawnAgent(sandbox, { argv, env, cwd: options.cwd }, notInstalled, onProgress);
      onProgress(`Starting ${name}…`);
      return join(sandbox, { process }, options, onEvents);
    },
    resume: (sandbox, saved, options, onEvents) => join(sandbox, { saved }, options, onEvents),
    commands: async (sandbox, cwd) => commandsByUser.get(sandbox.id)?.get(cwd) ?? [],
  };
}

export const acpBackends = (configured: Record<string, BackendSettings>): Backend[] =>
  Object.entries(configured).map(([id, settings]) => acpBackend(id, settings));
