// What `/` and `@` offer above the message box. The focus stays in the box, as in a combobox.
import './finding.css';
import type { RefObject } from 'preact';
import { useId, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { fold, MAX_QUERY_CHARS, type SlashCommand } from '../../client/chat-protocol.ts';
import { ignoreRestOfDoubleClick } from '../ui/double-click.ts';
import type { Desk } from './desk.ts';
import { revealHidden } from './format.ts';
import { useAnswer } from './use-answer.ts';

interface Option {
  /** What takes the place of the typed word. */
  text: string;
  label: string;
  hint?: string;
  detail?: string;
  /** The list goes on inside it. */
  isFolder?: boolean;
  /** It is what was typed, so there is nothing to complete. */
  isTyped: boolean;
}

/** A command begins the message. A path begins a word, and is quoted if it has a space. */
function wordAt(text: string, caret: number) {
  const offset = Math.max(0, caret - MAX_QUERY_CHARS);
  const match = /^\/([^\s/]*)$|(?<=^|[\s(])@(?:"([^"\n]*)|([^\s"]*))$/.exec(text.slice(offset, caret));
  if (!match || (offset && !match.index)) return undefined;
  const [, command, quoted, bare = ''] = match;
  const rest = (quoted === undefined ? /^\S*/ : /^"?/).exec(text.slice(caret))?.[0] ?? '';
  const place = { start: offset + match.index, end: caret + rest.length };
  return { ...place, isCommand: command !== undefined, query: command ?? quoted ?? bare };
}

function commandOptions(commands: SlashCommand[], query: string): Option[] {
  const typed = fold(query);
  const namesOf = ({ name, aliases = [] }: SlashCommand) => [name, ...aliases];
  const tests = [
    (command: SlashCommand) => namesOf(command).includes(query),
    ({ name }: SlashCommand) => fold(name).startsWith(typed),
    (command: SlashCommand) => namesOf(command).some((name) => fold(name).includes(typed)),
  ];
  return [...new Set(tests.flatMap((test) => commands.filter(test)))].map((command) => ({
    text: `/${command.name}`,
    label: `/${command.name}`,
    hint: command.argumentHint,
    detail: command.description,
    isTyped: namesOf(command).includes(query),
  }));
}

function pathOption(path: string, query: string): Option {
  const [, folder, name = path] = /^(.*\/)?([^/]+\/?)$/s.exec(path) ?? [];
  const isFolder = path.endsWith('/');
  // Without the quotes, an agent would take a mention to end at a space, or before its last sign.
  const text = /\s|#|[^\w/]$/.test(path) ? `@"${path}"` : `@${path}`;
  return { text, label: name, detail: folder, isFolder, isTyped: text === `@${query}` };
}

export function useSuggestions(desk: Desk, box: RefObject<HTMLTextAreaElement | null>) {
  const id = useId();
  const chatId = desk.chatId.value;
  const { text } = desk.drafts.of(chatId);
  /** Only typing opens the list, and not a text that was recalled or restored. */
  const [typed, setTyped] = useState<{ chatId: string; text: string; caret: number }>();
  const [chosen, setChosen] = useState<string>();
  const list = useRef<HTMLDivElement>(null);
  const word = typed?.chatId === chatId && typed.text === text ? wordAt(text, typed.caret) : undefined;
  const { query = '', isCommand } = word ?? {};
  const [cwd, backend] = [desk.chat.value?.cwd ?? desk.newFolder.value, desk.backend.value.id];

  const key = word && JSON.stringify([cwd, backend, isCommand || query]);
  const commands = useAnswer(isCommand ? key : undefined, () => desk.client.request('commands.list', { cwd, backend }));
  const paths = useAnswer(isCommand ? undefined : key, () => desk.client.request('paths.complete', { cwd, query }));
  const answered = commands ?? paths;
  const options = isCommand
    ? commandOptions(commands?.answer?.commands ?? [], query)
    : (paths?.answer?.paths.map((path) => pathOption(path, query)) ?? []);
  const index = Math.max(
    0,
    options.findIndex((option) => option.text === chosen),
  );
  const active = options[index];
  const isOffline = desk.overview.value.connection !== 'connected';
  const waiting = word && !answered && !isOffline ? 'Looking…' : undefined;
  const partial = paths?.answer?.isPartial ? 'This folder has too many files to list them all.' : undefined;
  const note = answered?.error ?? waiting ?? partial;

  useLayoutEffect(() => {
    list.current?.children[index]?.scrollIntoView({ block: 'nearest' });
  }, [index, query, !!active]);

  const noteTyping = ({ value, selectionEnd }: HTMLTextAreaElement) => {
    setTyped({ chatId, text: value, caret: selectionEnd });
    setChosen(undefined);
  };
  const close = () => setTyped(undefined);
  const take = (option: Option) => {
    const element = box.current;
    if (!word || !element) return;
    const hasSpace = text[word.end] === ' ';
    element.setRangeText(option.isFolder || hasSpace ? option.text : `${option.text} `, word.start, word.end, 'end');
    const step = option.isFolder ? -Number(option.text.endsWith('"')) : Number(hasSpace);
    element.setSelectionRange(element.selectionEnd + step, element.selectionEnd + step);
    desk.drafts.change(chatId, { text: element.value });
    noteTyping(element);
  };
  /** A key that came before the list had caught up with the typing. It takes the first of the right options. */
  const owed = useRef<string | undefined>(undefined);
  useLayoutEffect(() => {
    if (owed.current === key && answered?.key !== key) return;
    if (owed.current && owed.current === key && active) take(active);
    owed.current = undefined;
  }, [key, answered]);

  /** Returns whether it took the key. */
  const press = ({ key: pressed, shiftKey, ctrlKey, metaKey, altKey }: KeyboardEvent): boolean => {
    // Else the focus would go to the list, just as that closes.
    if (pressed === 'Tab' && shiftKey) close();
    if ((!active && !note) || shiftKey || ctrlKey || metaKey || altKey) return false;
    const step = { ArrowDown: 1, ArrowUp: -1 }[pressed];
    const takes = pressed === 'Tab' ? active || waiting : pressed === 'Enter' && active && !active.isTyped;
    if (pressed === 'Escape') close();
    else if (step && active) setChosen(options.at((index + step) % options.length)?.text);
    else if (!takes) return false;
    else if (active && answered?.key === key) take(active);
    else owed.current = key;
    return true;
  };
  const closeIfMoved = () => box.current?.selectionEnd !== typed?.caret && close();

  const view = (
    <>
      <div class="visually-hidden" aria-live="polite">
        {note ?? (active && `${options.length} to choose from. Up and Down move, and Tab takes one.`)}
      </div>
      {(active || note) && (
        // biome-ignore lint/a11y/noStaticElementInteractions: it only keeps the focus, and a soft keyboard, in the box
        <div class="chat-suggestions" onMouseDown={(event) => event.preventDefault()}>
          {active && (
            <div
              ref={list}
              id={id}
              role="listbox"
              tabIndex={0}
              aria-label={isCommand ? 'Commands' : 'Files and folders'}
            >
              {options.map((option, position) => (
                // biome-ignore lint/a11y: the keys go to the message box
                <div
                  key={option.text}
                  id={`${id}-${position}`}
                  role="option"
                  aria-selected={option === active}
                  onClick={() => {
                    ignoreRestOfDoubleClick();
                    take(option);
                  }}
                >
                  <span>
                    {revealHidden(option.label)} <small>{option.hint}</small>
                  </span>
                  <small title={option.detail}>{revealHidden(option.detail ?? '')}</small>
                </div>
              ))}
            </div>
          )}
          {note && <p class="muted">{note}</p>}
        </div>
      )}
    </>
  );
  const boxProps = {
    'aria-autocomplete': 'list',
    'aria-haspopup': 'listbox',
    'aria-controls': active && id,
    'aria-activedescendant': active && `${id}-${index}`,
    onBlur: close,
    onClick: closeIfMoved,
    onKeyUp: closeIfMoved,
  } as const;
  return { view, boxProps, noteTyping, press };
}
