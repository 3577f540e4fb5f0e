// The agent, the model and the mode, each shown only if there is a choice.
import type { PermissionMode } from '../../client/chat-protocol.ts';
import { type Desk, NEW_CHAT } from './desk.ts';

interface ChoiceProps {
  label: string;
  options: { id: string; name: string }[];
  value: string;
  onChange(value: string): void;
}

function Choice({ label, options, value, onChange }: ChoiceProps) {
  const all = options.some(({ id }) => id === value) ? options : [...options, { id: value, name: value }];
  if (all.length < 2) return null;
  return (
    <select aria-label={label} title={label} value={value} onChange={(event) => onChange(event.currentTarget.value)}>
      {all.map(({ id, name }) => (
        <option key={id} value={id}>
          {name}
        </option>
      ))}
    </select>
  );
}

export function AgentChoice({ desk }: { desk: Desk }) {
  const options = desk.chatId.value === NEW_CHAT ? (desk.overview.value.backends ?? []) : [];
  return <Choice label="Agent" options={options} value={desk.backend.value.id} onChange={desk.chooseBackend} />;
}

export function Choices({ desk }: { desk: Desk }) {
  const { model, permissionMode } = desk.chat.value ?? desk.newSettings.value;
  const { models, modes } = desk.backend.value;
  return (
    <>
      <Choice
        label="Model"
        options={[{ id: '', name: 'Default model' }, ...models]}
        value={model ?? ''}
        onChange={(name) => desk.configure({ model: name || null })}
      />
      <Choice
        label="Mode"
        options={modes}
        value={permissionMode}
        onChange={(mode) => desk.configure({ permissionMode: mode as PermissionMode })}
      />
    </>
  );
}
