// All that a tool is given, in the form that is easiest to judge: a command, a diff, a plan, or named values.
import { type ChatMessage, COMMAND_TOOL, EDIT_TOOL, PLAN_TOOL, WRITE_TOOL } from '../../client/chat-protocol.ts';
import { Diff } from './Diff.tsx';
import { revealHidden } from './format.ts';
import { Markdown } from './Markdown.tsx';

type Input = Record<string, unknown>;

const isText = (value: unknown) => typeof value === 'string';
const Path = ({ path }: { path: unknown }) => <code class="chat-path">{revealHidden(String(path))}</code>;

function Fields({ fields }: { fields: Input }) {
  const entries = Object.entries(fields).filter(([, value]) => value !== undefined);
  if (!entries.length) return null;
  return (
    <dl class="chat-fields">
      {entries.map(([name, value]) => (
        <div key={name}>
          <dt>{revealHidden(name)}</dt>
          <dd>{revealHidden(isText(value) ? value : JSON.stringify(value, null, 2))}</dd>
        </div>
      ))}
    </dl>
  );
}

interface ToolInputProps {
  toolName?: string;
  input?: Input;
  /** For Write and Edit: what the file holds now, if that is known. */
  replaced?: string;
  /** For an Edit that was made. */
  changes?: ChatMessage['changes'];
}

/** The edit in its place in the file, or by itself if that place is not known. */
function inContext(file: string | undefined, before: string, after: string, isEverywhere: boolean) {
  if (!before || !file?.includes(before)) return { before, after };
  return { before: file, after: file[isEverywhere ? 'replaceAll' : 'replace'](before, () => after) };
}

export function ToolInput({ toolName, input = {}, replaced, changes }: ToolInputProps) {
  if (toolName === COMMAND_TOOL && isText(input.command)) {
    const { command, description, ...rest } = input;
    return (
      <>
        <pre class="chat-output">{revealHidden(command)}</pre>
        {isText(description) && <p class="muted">{revealHidden(description)}</p>}
        <Fields fields={rest} />
      </>
    );
  }
  if (toolName === EDIT_TOOL && isText(input.old_string) && isText(input.new_string)) {
    const { file_path, old_string, new_string, replace_all, ...rest } = input;
    return (
      <>
        <Path path={file_path} />
        {(changes ?? [inContext(replaced, old_string, new_string, !!replace_all)]).map((change, index) => (
          <Diff key={index} {...change} />
        ))}
        {!!replace_all && <p class="muted">At every place where this text occurs.</p>}
        <Fields fields={rest} />
      </>
    );
  }
  if (toolName === WRITE_TOOL && isText(input.content)) {
    const { file_path, content, ...rest } = input;
    return (
      <>
        <Path path={file_path} />
        <Diff before={replaced ?? ''} after={content} />
        {replaced === undefined && <p class="muted">The whole file, in place of any that is there.</p>}
        <Fields fields={rest} />
      </>
    );
  }
  if (toolName === PLAN_TOOL) {
    if (isText(input.plan) && input.plan.trim()) return <Markdown text={input.plan} />;
    return <p class="muted">The agent wrote no plan, and asks to leave plan mode.</p>;
  }
  return (
    <>
      <Fields fields={input} />
      {changes?.map((change, index) => (
        <Diff key={index} {...change} />
      ))}
    </>
  );
}
