// Asks a yes-or-no question in a dialog.
import { render } from 'preact';
import { Button } from './Button.tsx';
import { Dialog } from './Dialog.tsx';

/** `action` is the text of the button that says yes. */
export function confirm({ title, text, action }: { title: string; text: string; action: string }): Promise<boolean> {
  const root = document.body.appendChild(document.createElement('div'));
  return new Promise((resolve) => {
    const answer = (yes: boolean) => () => {
      render(null, root);
      root.remove();
      resolve(yes);
    };
    const actions = (
      <>
        <Button onClick={answer(false)}>Cancel</Button>
        <Button variant="danger" autofocus onClick={answer(true)}>
          {action}
        </Button>
      </>
    );
    render(
      <Dialog title={title} onClose={answer(false)} actions={actions}>
        <p>{text}</p>
      </Dialog>,
      root,
    );
  });
}
