// Carries a chat over a restart: what is saved of it, how one server leaves it, and how the next takes it up.
import { SERVER_STOPPED } from './backend.ts';
import type { Checkpoint } from './checkpoints.ts';
import type { Conversation } from './conversation.ts';
import { shuttingDown } from './errors.ts';
import type { Leftover } from './leftovers.ts';

interface TakeUpRules {
  mayResume: boolean;
  /** Whether a message that no process has had is recent enough to start one. */
  mayStart: boolean;
  isRevoked(sender: string): boolean;
}

/** Undefined if its process cannot outlive the server. The run's row is brought up to date either way. */
export function checkpointOf(conversation: Conversation): Checkpoint | undefined {
  const { chat, keeper, permissions, sender } = conversation;
  const [run, agent] = [conversation.run?.save(), keeper.agent?.save()];
  const { variablesRevision } = conversation.delivery;
  return (
    agent && { agent, run, sender, variablesRevision, tasks: chat.progress.tasks.runningIds, ...permissions.save() }
  );
}

/** For a server that shuts down. With `isComingBack`, all that can outlive it is left to the next. */
export function leave(conversation: Conversation, isComingBack: boolean): void {
  const { keeper, run, recorder } = conversation;
  conversation.wakeups.close();
  const outlives = keeper.agent ? keeper.agent.programId : run;
  if (!isComingBack || !outlives) return void conversation.abort(SERVER_STOPPED);
  keeper.hasLetGo = true;
  recorder.tryStep();
  recorder.close(shuttingDown());
  run?.clearTimers();
  conversation.standing.keepProcess();
}

/** Carries on where the server before left off, or ends what cannot go on. */
export function takeUp(conversation: Conversation, { runs, queue, checkpoint }: Leftover, rules: TakeUpRules): void {
  const { context, chat, delivery } = conversation;
  if (checkpoint) conversation.recorder.checkpoints.restore(checkpoint);
  const row = runs.at(-1);
  const saved = checkpoint?.run?.id === row?.id ? checkpoint?.run : undefined;
  const run = row && conversation.newRun(row, saved);
  const isUndelivered = row?.isPending || (saved?.isUndelivered ?? !chat.record.sessionId);
  if (run && isUndelivered) run.undelivered = row.asked?.messageId;
  conversation.run = run;
  conversation.sender = row?.asked?.sender ?? checkpoint?.sender;
  conversation.queue.restore(queue);
  for (const older of runs.slice(0, -1)) chat.endRun(conversation.newRun(older), SERVER_STOPPED);
  const canGoOn = rules.mayResume && (checkpoint || (row?.isPending && rules.mayStart));
  if (!canGoOn) return void conversation.abort(SERVER_STOPPED);
  if (checkpoint) {
    conversation.permissions.restore(checkpoint);
    chat.progress.tasks.resume(checkpoint.tasks ?? []);
    delivery.variablesRevision = checkpoint.variablesRevision;
    conversation.keeper.resume((onEvents) =>
      context.backend.resume(context.sandbox, checkpoint.agent, chat.record, onEvents),
    );
  }
  if (run && saved?.isStopping) conversation.expectStop(run);
  if (saved?.ending) conversation.windUp(saved.ending);
  if (!run) conversation.queue.cancelAll();
  conversation.dropRevoked(rules.isRevoked);
  if (conversation.run === run && run?.undelivered && !run.isUnderWay) void delivery.deliver(run, run.undelivered);
  conversation.applySettings();
  conversation.standing.settle();
}
