// What the shortcuts, the menu and the top bar can do.
import { signal } from '@preact/signals';
import { keyName } from '../../client/key-events.ts';
import { isApple } from '../../client/platform.ts';
import { commandOutput, hasPrompts, jumpToPrompt } from '../../client/terminal-prompts.ts';
import { isTouch, layout } from '../preferences.ts';
import { copyOnGesture } from '../ui/copy.ts';
import { notify } from '../ui/notices.tsx';
import { uncoverTerminal, type Workspace } from './workspace.ts';

type DialogName =
  | 'rename'
  | 'text'
  | 'shortcuts'
  | 'share'
  | 'account'
  | 'settings'
  | 'admin'
  | 'network'
  | 'templates'
  | 'clone'
  | 'setup'
  | 'recordings'
  | 'disk'
  | 'awake'
  | 'jobs';
export const dialog = signal<DialogName | undefined>(undefined);
export const showDialog = (name?: DialogName) => () => {
  dialog.value = name;
};

export function openTerminal(workspace: Workspace, profile?: string): void {
  uncoverTerminal();
  workspace.open(profile);
}

/** The folder in which the chat pane is to begin a new chat, until it has. */
export const chatRequest = signal<string | undefined>(undefined);

export function openChat(): void {
  uncoverTerminal();
  layout.isChatOpen.value = true;
  layout.isChatFocused.value = !isTouch.value;
}

export function openChatIn(folder: string): void {
  chatRequest.value = folder;
  openChat();
}

type Panel = 'isChatOpen' | 'isFilesOpen';

export function closePanel(workspace: Workspace, panel: Panel): void {
  layout[panel].value = false;
  workspace.focusRequests.value++;
}

function togglePanel(workspace: Workspace, panel: Panel): void {
  if (layout[panel].value) return closePanel(workspace, panel);
  uncoverTerminal();
  layout[panel].value = true;
  // The chat takes the focus as it loads. On a touch screen that would raise the keyboard.
  if (panel === 'isChatOpen') layout.isChatFocused.value = !isTouch.value;
}

function find({ active: { value: tab } }: Workspace): void {
  if (!tab) return;
  uncoverTerminal();
  tab.isSearching.value = true;
  document.querySelector<HTMLInputElement>(`#${tab.key}-panel search input`)?.select();
}

function toggleSplit(workspace: Workspace): void {
  if (workspace.shown.value.length > 1) workspace.unsplit();
  else if (workspace.hasRoomForTwo.value) workspace.split();
  else notify('There is no room for two terminals. Widen the window, or close a panel.');
}

function goToOtherSide(workspace: Workspace): void {
  const { pair, active } = workspace;
  workspace.select(pair.value.find((tab) => tab !== active.value) ?? active.value);
}

function jump({ active: { value: tab } }: Workspace, direction: 'previous' | 'next'): void {
  uncoverTerminal();
  if (tab) jumpToPrompt(tab.view.xterm, direction);
}

function copyOutput({ active: { value: tab } }: Workspace): void {
  const text = tab && commandOutput(tab.view.xterm);
  if (!text) return void notify('There is no output to copy.');
  copyOnGesture(text);
  const lines = text.split('\n').length;
  notify(`Copied ${lines} ${lines > 1 ? 'lines' : 'line'} of output.`);
}

/** Otherwise the arrows are a full-screen program's, or a text box's. */
const isAtPrompts = ({ active: { value: tab } }: Workspace): boolean =>
  !!tab && tab.element.contains(document.activeElement) && hasPrompts(tab.view.xterm);

interface Command {
  label: string;
  /** Pressed with Ctrl+Shift, for which a terminal has no code of its own, so that no program misses a key. */
  key: string;
  /** Punctuation goes by its place on the keyboard, since Shift changes it. */
  code?: string;
  forGuests?: boolean;
  /** Whether it takes its keys just now. By default it does. */
  applies?(workspace: Workspace): boolean;
  run(workspace: Workspace): unknown;
}

export const COMMANDS = {
  open: { label: 'New terminal', key: 'Enter', run: (workspace) => openTerminal(workspace) },
  close: { label: 'Close terminal', key: 'X', run: (w) => w.active.value && w.close(w.active.value) },
  previous: { label: 'Previous tab', key: '[', code: 'BracketLeft', run: (w) => w.select(w.neighbour(-1)) },
  next: { label: 'Next tab', key: ']', code: 'BracketRight', run: (w) => w.select(w.neighbour(1)) },
  split: { label: 'Side by side', key: '\\', code: 'Backslash', run: toggleSplit },
  otherSide: { label: 'Go to the other side', key: ',', code: 'Comma', run: goToOtherSide },
  previousPrompt: {
    label: 'Previous prompt',
    key: '↑',
    code: 'ArrowUp',
    forGuests: true,
    applies: isAtPrompts,
    run: (w) => jump(w, 'previous'),
  },
  nextPrompt: {
    label: 'Next prompt',
    key: '↓',
    code: 'ArrowDown',
    forGuests: true,
    applies: isAtPrompts,
    run: (w) => jump(w, 'next'),
  },
  copyOutput: { label: 'Copy output', key: 'G', forGuests: true, run: copyOutput },
  find: { label: 'Find', key: 'F', forGuests: true, run: find },
  chat: { label: 'Chat', key: 'L', run: (workspace) => togglePanel(workspace, 'isChatOpen') },
  files: { label: 'Files', key: 'O', run: (workspace) => togglePanel(workspace, 'isFilesOpen') },
  menu: {
    label: 'Menu, and the way out of the terminal',
    key: '.',
    code: 'Period',
    forGuests: true,
    run: () => document.getElementById('main-menu')?.click(),
  },
} satisfies Record<string, Command>;

export const keysOf = ({ key }: Command): string => `Ctrl+Shift+${key}`;

function commandFor(event: KeyboardEvent): Command | undefined {
  const { ctrlKey, shiftKey, altKey, metaKey, key = '', code } = event;
  if (isApple && metaKey && !shiftKey && key === 'f' && document.activeElement?.closest('.xterm')) return COMMANDS.find;
  // On some layouts these are where the shortcuts are, and with Ctrl they are control characters.
  if (!ctrlKey || !shiftKey || altKey || metaKey || '@^_'.includes(key)) return undefined;
  const commands: Command[] = Object.values(COMMANDS);
  return (
    commands.find((command) => command.key.toLowerCase() === keyName(event)) ??
    commands.find((command) => command.code === code && !/^[a-z]$/i.test(key))
  );
}

export function listenForShortcuts(workspace: Workspace, signal: AbortSignal): void {
  const onKeyDown = (event: KeyboardEvent) => {
    const command = commandFor(event);
    if (!command || (workspace.me.share && !command.forGuests) || document.querySelector('dialog[open]')) return;
    if (command.applies?.(workspace) === false) return;
    event.preventDefault();
    event.stopPropagation();
    if (!event.repeat || event.key.startsWith('Arrow')) command.run(workspace);
  };
  addEventListener('keydown', onKeyDown, { capture: true, signal });
}
