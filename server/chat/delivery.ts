// Gets a run's message to a process: starts one if need be, waits for the snapshot, and tries again with a fresh one.
import type { Outcome } from './backend.ts';
import type { ChatRun } from './chat-run.ts';
import type { ConversationContext } from './context.ts';
import type { Conversation } from './conversation.ts';

export class Delivery {
  /** That of the user's variables when the process started. */
  variablesRevision?: number;

  constructor(
    private readonly conversation: Conversation,
    private readonly context: Pick<ConversationContext, 'backend' | 'variablesRevision' | 'explain'>,
  ) {}

  /** Never rejects. */
  async deliver(run: ChatRun, messageId: string): Promise<void> {
    const { conversation } = this;
    const { keeper, chat, tracker, recorder } = conversation;
    const isWanted = () => conversation.run === run && !run.isUnderWay && !keeper.hasLetGo;
    try {
      const { text, images } = await chat.history.prompt(messageId);
      chat.hasReply ||= await chat.history.hasReply();
      if (keeper.resuming) await keeper.resuming;
      if (!isWanted()) return;
      if (keeper.agent && this.variablesRevision !== this.context.variablesRevision()) this.renewProcess(run);
      if (!keeper.hasProcess && this.context.backend.startsAfresh?.(text)) chat.update({ sessionId: null });
      await keeper.open();
      if (isWanted()) await tracker.before(run);
      if (!isWanted()) return;
      const prompt = await tracker.prompt(run, text);
      if (!isWanted()) return;
      // The process may have ended during the snapshot.
      const agent = await keeper.open();
      if (isWanted() && agent.whenConfigured) {
        conversation.applySettings();
        await agent.whenConfigured();
        // It could not resume, and the message has gone to the next process.
        if (keeper.agent !== agent) return;
      }
      if (!isWanted()) return;
      recorder.tryStep(() => {
        agent.configure(chat.record);
        agent.send(prompt, images);
        run.isUnderWay = true;
        // The checkpoint holds them until the supervisor does.
        recorder.write(
          [],
          images.reduce((sum, { data }) => sum + data.length, 0),
        );
      });
    } catch (error) {
      if (isWanted()) void conversation.abort(this.context.explain(error));
    }
  }

  /** A process that died just after naming its session left no transcript, and no reply that would be forgotten. */
  startOver({ errorCode }: Outcome): boolean {
    const { run, chat, keeper } = this.conversation;
    if (errorCode !== 'TRANSCRIPT_MISSING' || !run?.undelivered || run.isStopping) return false;
    if (!chat.record.sessionId || chat.hasReply) return false;
    void keeper.close();
    run.isUnderWay = false;
    chat.update({ sessionId: null });
    const text = `${this.context.backend.name} did not keep the earlier messages, and begins with this one.`;
    chat.add({ role: 'system', text }, run);
    void this.deliver(run, run.undelivered);
    return true;
  }

  /** Only a new process gets changed variables. Closing this one would end what it does in the background. */
  private renewProcess(run: ChatRun): void {
    const { chat, keeper, permissions } = this.conversation;
    if (!chat.hasBackgroundWork && !permissions.prompts.size) return void keeper.close();
    const text = `${this.context.backend.name} gets your changed secrets and time zone once its background commands have ended.`;
    chat.add({ role: 'system', text }, run);
  }
}
