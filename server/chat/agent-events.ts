// The events of a process that change what a chat shows, and not what it does next.
import { type ChatImage, ImageSchema } from '../protocol/chat.ts';
import { MAX_IMAGES_PER_MESSAGE, MAX_MESSAGE_IMAGE_BYTES } from '../protocol/chat-constants.ts';
import type { ExistingSandbox } from '../sandbox/sandbox.ts';
import type { AgentEvent } from './backend.ts';
import type { StoredChat } from './chat.ts';
import type { ChatRun } from './chat-run.ts';

const PASSING = new Set<AgentEvent['type']>(['text', 'text.void', 'status', 'api']);

/** It changes memory alone, so a later server can hear it again and double nothing. */
export const isPassing = ({ type }: AgentEvent): boolean => PASSING.has(type);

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

export function noteEvent(
  event: AgentEvent,
  chat: StoredChat,
  run: ChatRun | undefined,
  sandbox: ExistingSandbox,
): void {
  switch (event.type) {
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
      if (event.message.role === 'tool_result') sandbox.activity.noteOutput();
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
