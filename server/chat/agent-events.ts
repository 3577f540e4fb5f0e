// What each event of an agent's process does to its chat.

import { type ChatImage, ImageSchema } from '../protocol/chat.ts';
import { MAX_IMAGES_PER_MESSAGE, MAX_MESSAGE_IMAGE_BYTES } from '../protocol/chat-constants.ts';
import type { AgentEvent } from './backend.ts';
import type { Conversation } from './conversation.ts';

const PASSING = new Set<AgentEvent['type']>(['text', 'text.void', 'status', 'api']);

/** It changes memory alone, so a later server can hear it again and double nothing. */
const isPassing = ({ type }: AgentEvent): boolean => PASSING.has(type);

/** Those within the limits of a user's message. Any other type, such as SVG, could hold a script. */
function imagesToKeep(images: unknown[] = []): ChatImage[] {
  let room = (MAX_MESSAGE_IMAGE_BYTES / 3) * 4;
  return images
    .slice(0, MAX_IMAGES_PER_MESSAGE)
    .flatMap((image) => ImageSchema.safeParse(image).data ?? [])
    .filter(({ data }) => {
      room -= data.length;
      return room >= 0;
    });
}

/** One line of output is one step, so that a later server finds all of it stored, or none. */
export function hearLine(conversation: Conversation, events: AgentEvent[]): Promise<unknown> | undefined {
  const { keeper, recorder } = conversation;
  const hearAll = () => {
    for (const event of events) hear(conversation, event);
  };
  if (keeper.agent?.hasUnsavedInput || !events.every(isPassing)) recorder.tryStep(hearAll);
  else {
    hearAll();
    recorder.saveSoon();
  }
  return recorder.backlog;
}

function hear(conversation: Conversation, event: AgentEvent): void {
  if (event.type === 'turn.started' && conversation.run?.ending) conversation.finish(conversation.run.ending);
  const { run, chat, permissions, standing, context } = conversation;
  switch (event.type) {
    case 'turn.started':
      if (!run) return conversation.beginUnasked();
      conversation.tracker.hurry();
      if (run.isUnderWay) run.undelivered = undefined;
      return chat.progress.dropFinishedPlan();
    case 'turn.ended':
      if (conversation.delivery.startOver(event.outcome)) return;
      // The agent began that turn by itself, and the run's message is still to come.
      if (run && !run.isUnderWay && !event.isSpent && event.outcome.status === 'success') return;
      return event.isSpent ? void conversation.abort(event.outcome) : conversation.windUp(event.outcome);
    case 'request':
      permissions.ask(event.request);
      return run?.isStopping ? permissions.refuseAll() : undefined;
    case 'request.withdrawn':
      return permissions.withdraw(event.id);
    case 'offer':
      return context.onOffer(event.offer);
    case 'task':
      chat.progress.tasks.update(event.task);
      return event.task.status && standing.settle();
    case 'wakeup.set':
    case 'wakeup.deleted':
    case 'wakeups':
    case 'woke':
      conversation.wakeups.hear(event, conversation.sender);
      return standing.settle();
    case 'text':
      return run?.stream(event.delta);
    case 'text.void':
      return run?.voidText();
    case 'status':
      return run?.report(event);
    case 'api':
      return run?.awaitApi(event.isAwaited);
    case 'message':
      // So that an open list of files shows what the tool did.
      if (event.message.role === 'tool_result') context.sandbox.activity.noteOutput();
      return void chat.add(event.message, run, event.sourceId, imagesToKeep(event.images));
    case 'retracted':
      return run && chat.retract(run, event.sourceIds);
    case 'plan':
      return chat.progress.setPlan(event.entries);
    case 'plan.entry':
      return chat.progress.changePlan(event.entry);
    case 'context':
      return chat.progress.setContext(event);
    case 'session':
      return chat.update({ sessionId: event.sessionId });
    case 'mode':
      return chat.update({ permissionMode: event.permissionMode });
    case 'model':
      return chat.update({ model: event.model });
  }
}
