// Finds text in a terminal's screen and scrollback.
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import { isImeKey, keyName } from '../../client/key-events.ts';
import { theme } from '../preferences.ts';
import { Button } from '../ui/Button.tsx';
import { copyOnGesture } from '../ui/copy.ts';
import { Finder } from './finder.ts';
import type { Tab } from './tab.ts';

const MAX_HIGHLIGHTS = 1000;
const HIGHLIGHTS = { dark: '#5c4a1f', light: '#fbe7a8' };

export function SearchBar({ tab, onClose }: { tab: Tab; onClose(): void }) {
  const { xterm } = tab.view;
  const addon = useMemo(() => new Finder({ highlightLimit: MAX_HIGHLIGHTS }), []);
  const field = useRef<HTMLInputElement>(null);
  const [count, setCount] = useState('');

  const find = (direction: 'findNext' | 'findPrevious', incremental = false) => {
    const text = field.current?.value ?? '';
    const color = HIGHLIGHTS[theme.value];
    const decorations = {
      matchBackground: color,
      matchOverviewRuler: color,
      activeMatchBorder: xterm.options.theme?.cursor,
      activeMatchColorOverviewRuler: color,
    };
    // As in most editors, a capital makes the case matter.
    addon.find(direction, text, { decorations, incremental, caseSensitive: text !== text.toLowerCase() });
    if (!text) setCount('');
  };
  useLayoutEffect(() => {
    xterm.loadAddon(addon);
    addon.onDidChangeResults(({ resultIndex, resultCount }) => {
      if (resultCount >= MAX_HIGHLIGHTS) setCount(`${MAX_HIGHLIGHTS}+`);
      else setCount(resultCount ? `${resultIndex + 1} of ${resultCount}` : 'No match');
    });
    const yieldToMouse = () => {
      addon.pause();
      setCount('');
    };
    tab.element.addEventListener('mousedown', yieldToMouse, true);
    field.current?.focus();
    return () => {
      tab.element.removeEventListener('mousedown', yieldToMouse, true);
      addon.dispose();
    };
  }, []);

  /** Ctrl+Shift+C is the terminal's, and so is the browser's own key unless text in the field is selected. */
  const isCopy = (event: KeyboardEvent) =>
    (event.ctrlKey || event.metaKey) &&
    keyName(event) === 'c' &&
    (event.shiftKey || field.current?.selectionStart === field.current?.selectionEnd);
  const onKeyDown = (event: KeyboardEvent) => {
    if (isImeKey(event)) return;
    if (event.key === 'Escape') onClose();
    else if (isCopy(event)) {
      event.preventDefault();
      if (xterm.hasSelection()) copyOnGesture(xterm.getSelection());
    }
    // The newest output is at the bottom, so Enter goes up.
    else if (event.key === 'Enter' && event.target === field.current) {
      find(event.shiftKey ? 'findNext' : 'findPrevious');
    }
  };
  return (
    <search class="terminal-search" onKeyDown={onKeyDown}>
      <input
        ref={field}
        aria-label="Find in the terminal"
        placeholder="Find"
        autocapitalize="off"
        spellcheck={false}
        onInput={() => find('findPrevious', true)}
      />
      <output class="muted">{count}</output>
      <Button icon="arrowUp" label="Earlier match" onClick={() => find('findPrevious')} />
      <Button icon="arrowDown" label="Later match" onClick={() => find('findNext')} />
      <Button icon="close" label="Close search" onClick={onClose} />
    </search>
  );
}
