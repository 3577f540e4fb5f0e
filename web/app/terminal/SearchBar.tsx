// Finds text in a terminal's screen and scrollback.
import { SearchAddon } from '@xterm/addon-search';
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import { isImeKey } from '../../client/key-events.ts';
import { theme } from '../preferences.ts';
import { Button } from '../ui/Button.tsx';
import type { Tab } from './tab.ts';

const MAX_HIGHLIGHTS = 1000;
const HIGHLIGHTS = { dark: '#5c4a1f', light: '#fbe7a8' };

export function SearchBar({ tab, onClose }: { tab: Tab; onClose(): void }) {
  const { xterm } = tab.view;
  const addon = useMemo(() => new SearchAddon({ highlightLimit: MAX_HIGHLIGHTS }), []);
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
    addon[direction](text, { decorations, incremental, caseSensitive: text !== text.toLowerCase() });
    if (!text) setCount('');
  };
  useLayoutEffect(() => {
    xterm.loadAddon(addon);
    addon.onDidChangeResults(({ resultIndex, resultCount }) => {
      if (resultCount >= MAX_HIGHLIGHTS) setCount(`${MAX_HIGHLIGHTS}+`);
      else setCount(resultCount ? `${resultIndex + 1} of ${resultCount}` : 'No match');
    });
    field.current?.focus();
    return () => addon.dispose();
  }, []);

  const onKeyDown = (event: KeyboardEvent) => {
    if (isImeKey(event)) return;
    if (event.key === 'Escape') onClose();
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
