// A running Claude Code.
import type { ExistingSandbox } from '../../sandbox/sandbox.ts';
import type { AgentOptions, OnAgentEvents } from '../backend.ts';
import { type Origin, PipedAgent } from '../piped-agent.ts';
import { Wire, type WireState } from './wire.ts';

export class ClaudeAgent extends PipedAgent<Wire> {
  constructor(sandbox: ExistingSandbox, origin: Origin, options: AgentOptions, onEvents: OnAgentEvents) {
    const wire = (write: (frame: object) => void, saved?: WireState) => new Wire(options, write, saved);
    super(sandbox, origin, { name: 'Claude Code', exitCode: 'CLAUDE_EXITED', wire }, onEvents);
  }

  stopTask(id: string): void {
    this.wire.tasks.stop(id);
  }

  refreshTask(id: string): void {
    this.wire.tasks.refresh(id);
  }
}
