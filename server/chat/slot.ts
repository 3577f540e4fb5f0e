// The place of a chat's one process: it is started on demand, and the next starts only when the last is gone.
import type { Agent, AgentEvent, Outcome } from './backend.ts';

interface SlotOwner {
  start(onEvent: (event: AgentEvent) => void): Promise<Agent>;
  onEvent(event: AgentEvent): void;
  /** It ended by itself. */
  onExit(outcome: Outcome): void;
}

export class Slot {
  /** Set once it runs. */
  agent?: Agent;
  private opening?: Promise<Agent>;
  private closing: Promise<unknown> = Promise.resolve();

  constructor(private readonly owner: SlotOwner) {}

  get isTaken(): boolean {
    return !!this.opening;
  }

  open(): Promise<Agent> {
    if (this.agent?.isAlive === false) void this.close();
    if (this.opening) return this.opening;
    const isCurrent = () => this.opening === opening;
    const opening: Promise<Agent> = this.closing.then(async () => {
      const agent = await this.owner.start((event) => isCurrent() && this.owner.onEvent(event));
      if (isCurrent()) this.agent = agent;
      void agent.ended.then((outcome) => isCurrent() && this.owner.onExit(outcome));
      return agent;
    });
    opening.catch(() => isCurrent() && this.close());
    this.opening = opening;
    return opening;
  }

  /** From this moment, nothing more is heard of the process. Resolves when it is gone, and never rejects. */
  close(): Promise<unknown> {
    if (this.opening) this.closing = this.opening.then((agent) => agent.close()).catch(() => {});
    this.agent = this.opening = undefined;
    return this.closing;
  }
}
