// A terminal cannot be selected with a finger or the keyboard, but a text box can.
import type { Terminal } from '@xterm/xterm';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { Button } from '../ui/Button.tsx';
import { copyOnGesture } from '../ui/copy.ts';
import { Dialog } from '../ui/Dialog.tsx';
import { notify } from '../ui/notices.tsx';
import type { Tab } from './tab.ts';

function textOf({ buffer: { active } }: Terminal): string {
  let text = '';
  for (let y = 0; y < active.length; y++) {
    const continues = active.getLine(y + 1)?.isWrapped;
    text += `${active.getLine(y)?.translateToString(true)}${continues ? '' : '\n'}`;
  }
  return text.trimEnd();
}

export function SelectText({ tab, onClose }: { tab: Tab; onClose(): void }) {
  const [text] = useState(() => textOf(tab.view.xterm));
  const box = useRef<HTMLTextAreaElement>(null);
  useLayoutEffect(() => box.current?.scrollTo(0, box.current.scrollHeight), []);
  const copy = () => {
    const selected = text.slice(box.current?.selectionStart, box.current?.selectionEnd);
    copyOnGesture(selected || text);
    onClose();
    notify(selected ? 'Copied the selection.' : "Copied all of the terminal's text.");
  };
  const copyButton = (
    <Button variant="primary" onMouseDown={(event) => event.preventDefault()} onClick={copy}>
      Copy
    </Button>
  );
  return (
    <Dialog title="Select text" onClose={onClose} actions={copyButton} wide>
      <textarea ref={box} class="terminal-text" aria-label="The terminal's text" readOnly value={text} />
    </Dialog>
  );
}
