// Asks for a user's name before their files are deleted, since that cannot be undone.
import { useState } from 'preact/hooks';
import type { UserInfo } from '../../client/protocol.ts';
import { Button } from '../ui/Button.tsx';
import { Dialog } from '../ui/Dialog.tsx';
import { Form } from './parts.tsx';

interface PurgeDialogProps {
  user: UserInfo;
  /** As the list shows it. */
  name: string;
  isSelf: boolean;
  onPurge(): void;
  onClose(): void;
}

export function PurgeDialog({ user, name, isSelf, onPurge, onClose }: PurgeDialogProps) {
  const [typed, setTyped] = useState('');
  const matches = typed.trim().normalize() === user.name.trim().normalize();
  return (
    <Dialog title={`Purge ${name}?`} onClose={onClose}>
      {isSelf && <p class="team-warning">This is your own account.</p>}
      <p>
        This deletes their sandbox's files, their terminals, recordings, chats, settings and secrets, and cannot be
        undone. A host folder mounted as the workspace stays.{' '}
        {user.removedAt ? 'The user leaves this list.' : 'They can still sign in.'}
      </p>
      <Form onSubmit={() => matches && onPurge()}>
        <label class="grow">
          Type their name to confirm
          <input
            autofocus
            autocomplete="off"
            autocapitalize="off"
            value={typed}
            onInput={({ currentTarget }) => setTyped(currentTarget.value)}
          />
        </label>
        <Button type="submit" variant="danger" disabled={!matches}>
          Purge
        </Button>
      </Form>
    </Dialog>
  );
}
