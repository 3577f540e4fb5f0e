// For touch screens: the keys that a soft keyboard lacks, and a plain box to write a line in.
import type { Signal } from '@preact/signals';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { storageOf } from '../session/storage.ts';
import { Button } from '../ui/Button.tsx';
import { latched } from './latch.ts';
import type { Tab } from './tab.ts';

const ARROWS = [
  ['arrowLeft', 'Left', 'D'],
  ['arrowDown', 'Down', 'B'],
  ['arrowUp', 'Up', 'A'],
  ['arrowRight', 'Right', 'C'],
] as const;
const REPEAT_AFTER_MS = 400;
const REPEAT_EVERY_MS = 60;
/** Claude Code takes an Enter that arrives with a paste for part of it. */
const ENTER_AFTER_PASTE_MS = 50;
const DRAFT = 'compose';

/** A tap would take the focus, and with it the soft keyboard. */
const keepFocus = (event: Event) => event.preventDefault();

export function KeyBar({ tab }: { tab: Tab }) {
  const { xterm } = tab.view;
  const [draft, setDraft] = useState(() => storageOf(tab.me).get<string>(DRAFT) ?? '');
  const [isComposing, setComposing] = useState(draft !== '');
  const changeDraft = (text: string) => {
    setDraft(text);
    storageOf(tab.me).set(DRAFT, text || undefined);
  };
  const repeating = useRef<ReturnType<typeof setTimeout>>(undefined);
  const stopRepeating = () => clearTimeout(repeating.current);
  useEffect(() => stopRepeating, []);

  const key = (name: string, label: string, data: string) => (
    <Button aria-label={label} onClick={() => xterm.input(data)}>
      {name}
    </Button>
  );
  const latch = (name: string, isOn: Signal<boolean>) => {
    const toggle = () => {
      isOn.value = !isOn.value;
      tab.focus();
    };
    return (
      <Button aria-pressed={isOn.value} onClick={toggle}>
        {name}
      </Button>
    );
  };
  const arrows = ARROWS.map(([icon, label, final]) => {
    const press = () => xterm.input(`\x1b${xterm.modes.applicationCursorKeysMode ? 'O' : '['}${final}`);
    const repeat = (afterMs: number) => {
      stopRepeating();
      repeating.current = setTimeout(() => {
        press();
        repeat(REPEAT_EVERY_MS);
      }, afterMs);
    };
    return (
      <Button
        key={icon}
        variant="plain"
        icon={icon}
        label={label}
        onClick={press}
        onPointerDown={() => repeat(REPEAT_AFTER_MS)}
        onPointerUp={stopRepeating}
        onPointerLeave={stopRepeating}
        onContextMenu={keepFocus}
      />
    );
  });
  const toggleComposing = () => {
    if (isComposing) tab.focus();
    setComposing(!isComposing);
  };

  return (
    <div class="key-bar">
      {isComposing && <ComposeBox tab={tab} draft={draft} onChange={changeDraft} />}
      <div class="keys" role="toolbar" aria-label="Keys" onMouseDown={keepFocus}>
        {key('Esc', 'Esc', '\x1b')}
        {key('Tab', 'Tab', '\t')}
        {key('⇧Tab', 'Shift+Tab', '\x1b[Z')}
        {latch('Ctrl', latched.ctrl)}
        {latch('Alt', latched.alt)}
        {arrows}
        <Button variant="plain" icon="edit" label="Compose" aria-pressed={isComposing} onClick={toggleComposing} />
      </div>
    </div>
  );
}

function ComposeBox({ tab, draft, onChange }: { tab: Tab; draft: string; onChange(text: string): void }) {
  const field = useRef<HTMLTextAreaElement>(null);
  useLayoutEffect(() => field.current?.focus(), []);
  const send = () => {
    if (draft) tab.view.paste(draft);
    onChange('');
    setTimeout(() => tab.view.xterm.input('\r'), ENTER_AFTER_PASTE_MS);
  };
  // A draft outlives a reload, and input that waits for the link does not: phones give no warning before leaving.
  const canSend = tab.state.value.name === 'connected';
  return (
    <div class="compose">
      <textarea
        ref={field}
        rows={1}
        aria-label="Text to send"
        placeholder="Write or paste"
        autocapitalize="off"
        value={draft}
        onInput={(event) => onChange(event.currentTarget.value)}
      />
      <Button variant="primary" disabled={!canSend} onMouseDown={keepFocus} onClick={send}>
        Send
      </Button>
    </div>
  );
}
