// A modal dialog, open for as long as it is rendered. The browser traps the focus, and gives it back afterwards.
import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { Button } from './Button.tsx';

interface DialogProps {
  title: string;
  onClose(): void;
  /** For tables. */
  wide?: boolean;
  /** Buttons along the bottom. */
  actions?: ComponentChildren;
  children: ComponentChildren;
}

export function Dialog({ title, onClose, wide, actions, children }: DialogProps) {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    return () => element?.close();
  }, []);
  const cancel = (event: Event) => {
    // A file input inside fires `cancel` too.
    if (event.target !== dialog.current) return;
    event.preventDefault();
    onClose();
  };
  return (
    <dialog ref={dialog} class={wide ? 'dialog wide' : 'dialog'} aria-label={title} onCancel={cancel}>
      <div class="dialog-head">
        <h2>{title}</h2>
        <Button icon="close" label="Close" onClick={onClose} />
      </div>
      <div class="dialog-body">{children}</div>
      {actions && <div class="dialog-actions">{actions}</div>}
    </dialog>
  );
}
