// Asks for a new name. It stays open if the server refuses, so nothing typed is lost.
import { useId, useLayoutEffect, useRef } from 'preact/hooks';
import { Button } from './Button.tsx';
import { Dialog } from './Dialog.tsx';
import { notifyError } from './notices.tsx';

interface RenameProps {
  title: string;
  name: string;
  maxChars: number;
  /** What an empty name does. Without it, a name is required. */
  ifEmpty?: string;
  onSave(name: string): Promise<unknown>;
  onClose(): void;
}

export function RenameDialog({ title, name, maxChars, ifEmpty, onSave, onClose }: RenameProps) {
  const formId = useId();
  const field = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => field.current?.select(), []);
  const submit = (event: Event) => {
    event.preventDefault();
    onSave(field.current?.value.trim() ?? '').then(onClose, notifyError);
  };
  const save = (
    <Button variant="primary" type="submit" form={formId}>
      Save
    </Button>
  );
  const required = !ifEmpty && { required: true, pattern: '.*\\S.*' };
  return (
    <Dialog title={title} onClose={onClose} actions={save}>
      <form id={formId} class="rename" onSubmit={submit}>
        <input ref={field} aria-label="Name" defaultValue={name} maxLength={maxChars} autofocus {...required} />
        {ifEmpty && <span class="muted">{ifEmpty}</span>}
      </form>
    </Dialog>
  );
}
