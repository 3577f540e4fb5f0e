// What the agent is waiting for: permission to use a tool, answers to questions, or approval of a plan.
import './prompt.css';
import type { PermissionAnswer } from '../../client/chat-conversation.ts';
import { COMMAND_TOOL, EDIT_TOOL, PLAN_TOOL, QUESTION_TOOL, WRITE_TOOL } from '../../client/chat-protocol.ts';
import type { ConversationState } from '../../client/chat-state.ts';
import { Button } from '../ui/Button.tsx';
import type { Desk } from './desk.ts';
import { useAnswerDraft } from './drafts.ts';
import { revealHidden } from './format.ts';
import { Questions } from './Questions.tsx';
import { useReplacedText } from './replaced-text.ts';
import { ToolInput } from './ToolInput.tsx';

type Request = ConversationState['permissions'][number];

const TITLES = new Map([
  [COMMAND_TOOL, 'Run this command?'],
  [EDIT_TOOL, 'Make this edit?'],
  [WRITE_TOOL, 'Write this file?'],
  [PLAN_TOOL, 'Carry out this plan?'],
]);

function Approval({
  desk,
  request,
  respond,
}: {
  desk: Desk;
  request: Request;
  respond(answer: PermissionAnswer): void;
}) {
  const { toolName, input, suggestedRules } = request;
  const [reason, setReason] = useAnswerDraft(desk.drafts, request, '');
  const replaced = useReplacedText(desk.host, request);
  const isPlan = toolName === PLAN_TOOL;
  const refuse = (event: Event) => {
    event.preventDefault();
    respond({ allow: false, message: reason.trim() || undefined });
  };
  return (
    <form onSubmit={refuse}>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard scrolls it */}
      <section class="chat-prompt-body" aria-label="Details" tabIndex={0}>
        <ToolInput toolName={toolName} input={input} replaced={replaced} />
        {request.reason && !isPlan && <p class="chat-reason">{revealHidden(request.reason)}</p>}
      </section>
      <div class="chat-prompt-actions">
        <Button variant="primary" onClick={() => respond({ allow: true })}>
          {isPlan ? 'Approve' : 'Allow'}
        </Button>
        {isPlan && (
          <Button onClick={() => respond({ allow: true, permissionMode: 'acceptEdits' })}>
            Approve and accept edits
          </Button>
        )}
        {suggestedRules && (
          <Button
            class="chat-rules"
            title="Allow what matches in this chat, and go on asking about the rest"
            onClick={() => respond({ allow: true, acceptRules: true })}
          >
            <span>
              Always allow <code>{revealHidden(suggestedRules.join(', '))}</code>
            </span>
          </Button>
        )}
        {!isPlan && !request.reason && (
          <Button
            title={`Allow every use of ${toolName} in this chat`}
            onClick={() => respond({ allow: true, always: true })}
          >
            <span>Always allow {toolName}</span>
          </Button>
        )}
        <span class="chat-refusal">
          {desk.backend.value.features.includes('refusalMessage') && (
            <input
              aria-label="Reason for refusing"
              placeholder="Reason (optional)"
              value={reason}
              onInput={({ currentTarget }) => setReason(currentTarget.value)}
            />
          )}
          <Button type="submit">{isPlan ? 'Keep planning' : 'Deny'}</Button>
        </span>
      </div>
    </form>
  );
}

/** It never takes the focus by itself: a key meant for something else must not approve anything. */
export function Prompt({ desk, request, others }: { desk: Desk; request: Request; others: number }) {
  const { requestId, toolName, isAnswered } = request;
  const title =
    toolName === QUESTION_TOOL ? `${desk.backend.value.name} asks` : (TITLES.get(toolName) ?? `Use ${toolName}?`);
  const respond = (answer: PermissionAnswer) => {
    desk.conversation?.respond(requestId, answer).catch(desk.report);
    desk.focusAfterAction();
  };
  return (
    <fieldset class="chat-prompt" aria-label={title} disabled={isAnswered}>
      <div class="chat-prompt-head">
        <h3>{title}</h3>
        <small role="status">{isAnswered ? 'Sending your answer…' : others > 0 && `${others} more after this`}</small>
      </div>
      {toolName === QUESTION_TOOL ? (
        <Questions desk={desk} request={request} respond={respond} />
      ) : (
        <Approval desk={desk} request={request} respond={respond} />
      )}
    </fieldset>
  );
}
