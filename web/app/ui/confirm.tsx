// Asks a yes-or-no question in a dialog.
import { render } from 'preact';
import { Button } from './Button.tsx';
import { Dialog } from './Dialog.tsx';

const open = new Set<() => void>();

/** Answers no to every open question. */
export function cancelConfirmations(): void {
  for (const cancel of open) cancel();
}

interface Question {
  title: string;
  text: string;
  /** The texts of the buttons that say yes and no. */
  action: string;
  refusal?: string;
  /** Nobody expects it, so a key that was meant for something else must not say yes. */
  isUnasked?: boolean;
}

export function confirm({ title, text, action, refusal = 'Cancel', isUnasked }: Question): Promise<boolean> {
  const root = document.body.appendChild(document.createElement('div'));
  return new Promise((resolve) => {
    const answer = (yes: boolean) => () => {
      open.delete(cancel);
      render(null, root);
      root.remove();
      resolve(yes);
    };
    const cancel = answer(false);
    open.add(cancel);
    const actions = (
      <>
        <Button autofocus={isUnasked} onClick={cancel}>
          {refusal}
        </Button>
        <Button variant="danger" autofocus={!isUnasked} onClick={answer(true)}>
          {action}
        </Button>
      </>
    );
    render(
      <Dialog title={title} onClose={cancel} actions={actions}>
        <p>{text}</p>
      </Dialog>,
      root,
    );
  });
}
