// What the browser remembers, as signals.
import { computed, effect, type ReadonlySignal, type Signal, signal } from '@preact/signals';
import type { PredictiveEcho } from '../client/prediction/switch.ts';

/** With both stores, each window keeps its own value over a reload, and a new window starts from the latest. */
function stored<T>(name: string, initial: T, stores: Storage[]): Signal<T> {
  const key = `sandterm:${location.pathname}:${name}`;
  const saved = stores.map((store) => store.getItem(key)).find(Boolean);
  const value = signal<T>(saved ? JSON.parse(saved) : initial);
  effect(() => {
    for (const store of stores) store.setItem(key, JSON.stringify(value.value));
  });
  return value;
}
const preference = <T>(name: string, initial: T) => stored(name, initial, [localStorage]);
export const perWindow = <T>(name: string, initial: T) => stored(name, initial, [sessionStorage, localStorage]);

function matching(query: string): ReadonlySignal<boolean> {
  const media = matchMedia(query);
  const matches = signal(media.matches);
  media.addEventListener('change', () => {
    matches.value = media.matches;
  });
  return matches;
}

export const isTouch = matching('(pointer: coarse)');
/** Too narrow for two panes. shell.css has the same width. */
export const isNarrow = matching('(max-width: 760px)');
const isSystemLight = matching('(prefers-color-scheme: light)');

export const FONT_SIZES = { min: 8, max: 32 };
export const fontSize = preference('fontSize', isNarrow.value ? 13 : 14);
export const screenReader = preference('screenReader', false);
export const predictiveEcho = preference<PredictiveEcho>('predictiveEcho', 'auto');
export const themeChoice = preference<'system' | 'light' | 'dark'>('theme', 'system');
export const theme = computed(() => {
  if (themeChoice.value !== 'system') return themeChoice.value;
  return isSystemLight.value ? 'light' : 'dark';
});

export const layout = {
  activeTerminal: perWindow('activeTerminal', ''),
  isChatOpen: perWindow('isChatOpen', false),
  isChatFocused: perWindow('isChatFocused', false),
  isFilesOpen: perWindow('isFilesOpen', false),
  /** In percent of the window. */
  chatWidth: perWindow('chatWidth', 40),
};

export function followTheme(): void {
  effect(() => {
    const root = document.documentElement;
    root.dataset.theme = theme.value;
    const color = getComputedStyle(root).getPropertyValue('--surface');
    document.querySelector('meta[name=theme-color]')?.setAttribute('content', color);
  });
}
