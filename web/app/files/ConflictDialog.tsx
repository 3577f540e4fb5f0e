// Asks what to do about uploads whose names are taken.
import { Button } from '../ui/Button.tsx';
import { Dialog } from '../ui/Dialog.tsx';
import { visibleName } from './format.ts';

export type Resolution = 'replace' | 'rename' | 'skip' | 'cancel';

export interface Conflict {
  names: string[];
  hasFolder: boolean;
  onAnswer(resolution: Resolution): void;
}

export function ConflictDialog({ names, hasFolder, onAnswer }: Conflict) {
  const actions = (
    <>
      <Button onClick={() => onAnswer('skip')}>Skip</Button>
      <Button variant="danger" onClick={() => onAnswer('replace')}>
        Replace
      </Button>
      <Button variant="primary" autofocus onClick={() => onAnswer('rename')}>
        Keep both
      </Button>
    </>
  );
  const title = names.length === 1 ? 'This name is taken' : `${names.length} names are taken`;
  return (
    <Dialog title={title} onClose={() => onAnswer('cancel')} actions={actions}>
      <p>
        The folder already has <strong>{new Intl.ListFormat('en').format(names.map(visibleName))}</strong>.
      </p>
      {hasFolder && (
        <p class="muted">Replace merges folders: files of the same name are replaced, and the others stay.</p>
      )}
    </Dialog>
  );
}
