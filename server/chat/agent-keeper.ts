// Keeps a chat's one process: it is started on demand, and the next starts only when the last is gone.
import type { Agent, OnAgentEvents, Outcome } from './backend.ts';

interface KeeperOwner {
  start(onEvents: OnAgentEvents): Promise<Agent>;
  onEvents: OnAgentEvents;
  /** It ended by itself. */
  onExit(outcome: Outcome): void;
  /** The process is closed once this resolves. */
  onClose(): Promise<unknown>;
}

export class AgentKeeper {
  /** Set once it runs. */
  agent?: Agent;
  /** Set while an earlier server's process is looked for. If that is gone, `onExit` comes first. */
  resuming?: Promise<unknown>;
  /** The server is going, and the next will hear what the process says from now on. */
  hasLetGo = false;
  /** Resolves when the last process that was closed is gone. */
  closing: Promise<unknown> = Promise.resolve();
  private opening?: Promise<Agent>;

  constructor(private readonly owner: KeeperOwner) {}

  get hasProcess(): boolean {
    return !!this.opening;
  }

  open(): Promise<Agent> {
    if (this.agent?.isAlive === false) void this.close();
    if (this.opening) return this.opening;
    const isCurrent = () => this.opening === opening;
    const opening: Promise<Agent> = this.closing.then(async () => {
      const agent = await this.owner.start(this.listenerWhile(isCurrent));
      this.keep(agent, isCurrent);
      return agent;
    });
    opening.catch(() => isCurrent() && this.close());
    this.opening = opening;
    return opening;
  }

  /** Takes up the process of an earlier server. It takes input at once, and has it when it is found. */
  resume(resume: (onEvents: OnAgentEvents) => Agent): void {
    const isCurrent = () => this.opening === opening;
    const agent = resume(this.listenerWhile(isCurrent));
    const opening = Promise.resolve(agent);
    this.opening = opening;
    this.keep(agent, isCurrent);
    this.resuming = agent.found.then(async (isFound) => {
      if (!isFound) await agent.ended;
      this.resuming = undefined;
    });
  }

  /** From this moment, nothing more is heard of the process. Resolves when it is gone, and never rejects. */
  close(): Promise<unknown> {
    const { opening } = this;
    this.agent = this.opening = this.resuming = undefined;
    const noted = this.owner.onClose();
    if (opening) this.closing = noted.then(async () => (await opening).close()).catch(() => {});
    return this.closing;
  }

  private listenerWhile(isCurrent: () => boolean): OnAgentEvents {
    return (events) => (isCurrent() && !this.hasLetGo ? this.owner.onEvents(events) : undefined);
  }

  private keep(agent: Agent, isCurrent: () => boolean): void {
    if (isCurrent()) this.agent = agent;
    void agent.ended.then((outcome) => isCurrent() && !this.hasLetGo && this.owner.onExit(outcome));
  }
}
