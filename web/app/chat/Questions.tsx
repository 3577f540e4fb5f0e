// The agent's questions, as choices, each with room for the user's own words.
import { useId } from 'preact/hooks';
import type { PermissionAnswer } from '../../client/chat-conversation.ts';
import type { PermissionRequest, QuestionsInput } from '../../client/chat-protocol.ts';
import { Button } from '../ui/Button.tsx';
import type { Desk } from './desk.ts';
import { useAnswerDraft } from './drafts.ts';

type Question = QuestionsInput['questions'][number];
interface Choice {
  labels: string[];
  own: string;
}

const NO_CHOICE: Choice = { labels: [], own: '' };
const answerOf = ({ labels, own }: Choice = NO_CHOICE) => [...labels, own.trim()].filter(Boolean).join(', ');

function Choices({ question, choice, onChange }: { question: Question; choice: Choice; onChange(next: Choice): void }) {
  const name = useId();
  const { multiSelect } = question;
  const pick = (label: string, isChecked: boolean) => {
    const others = choice.labels.filter((other) => other !== label);
    onChange(
      multiSelect ? { ...choice, labels: isChecked ? [...others, label] : others } : { labels: [label], own: '' },
    );
  };
  return (
    <fieldset class="chat-question">
      <legend>{question.question}</legend>
      {question.options.map(({ label, description, preview }) => (
        <label key={label}>
          <input
            type={multiSelect ? 'checkbox' : 'radio'}
            name={name}
            checked={choice.labels.includes(label)}
            onChange={({ currentTarget }) => pick(label, currentTarget.checked)}
          />
          <span>
            {label}
            {description && <small>{description}</small>}
            {preview && <code class="chat-output">{preview}</code>}
          </span>
        </label>
      ))}
      <input
        aria-label="Another answer"
        placeholder="Another answer"
        value={choice.own}
        onInput={({ currentTarget }) =>
          onChange({ labels: multiSelect ? choice.labels : [], own: currentTarget.value })
        }
      />
    </fieldset>
  );
}

interface QuestionsProps {
  desk: Desk;
  request: PermissionRequest;
  respond(answer: PermissionAnswer): void;
}

export function Questions({ desk, request, respond }: QuestionsProps) {
  const { questions } = request.input as QuestionsInput;
  const [choices, setChoices] = useAnswerDraft(
    desk.drafts,
    request,
    questions.map(() => NO_CHOICE),
  );
  const submit = (event: Event) => {
    event.preventDefault();
    const answers = Object.fromEntries(questions.map(({ question }, index) => [question, answerOf(choices[index])]));
    respond({ allow: true, answers });
  };
  return (
    <form onSubmit={submit}>
      <div class="chat-prompt-body">
        {questions.map((question, index) => (
          <Choices
            key={question.question}
            question={question}
            choice={choices[index] ?? NO_CHOICE}
            onChange={(choice) => setChoices(choices.with(index, choice))}
          />
        ))}
      </div>
      <div class="chat-prompt-actions">
        <Button variant="primary" type="submit" disabled={!choices.every((choice) => answerOf(choice))}>
          Answer
        </Button>
        <Button onClick={() => respond({ allow: false, message: 'The user chose not to answer.' })}>Skip</Button>
      </div>
    </form>
  );
}
