// The rows of a folder. Arrow keys move between them, and only the current row is in the tab order.
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { FileEntry } from '../../client/protocol.ts';
import { Button } from '../ui/Button.tsx';
import { Icon } from '../ui/Icon.tsx';
import { formatBytes, visibleName } from './format.ts';

/** Drawing thousands of rows at once would freeze the terminals beside them. */
const ROWS_AT_A_TIME = 300;

interface FileListProps {
  entries: FileEntry[];
  /** The name of the row that is current at first. */
  startAt?: string;
  onOpen(name: string): void;
  onUp(): void;
  onCopyPath(name: string): void;
  /** Absent if downloads are turned off. */
  onDownload?(name: string): void;
  onRead?(name: string): void;
}

export function FileList({ entries, startAt, onOpen, onUp, onCopyPath, onDownload, onRead }: FileListProps) {
  const list = useRef<HTMLUListElement>(null);
  // By name, since rows come and go as programs change the folder.
  const [chosenName, setChosenName] = useState(startAt);
  const chosen = entries.findIndex(({ name }) => name === chosenName);
  const [wanted, setWanted] = useState(chosen + 1 + ROWS_AT_A_TIME);
  const rows = entries.slice(0, Math.max(wanted, chosen + 1));
  const current = Math.max(0, chosen);
  const focusRow = (index: number) => list.current?.children[index]?.querySelector('button')?.focus();
  useLayoutEffect(() => {
    // Only from the panel itself: while a folder loads, the user may have gone on typing elsewhere.
    if (document.activeElement?.matches('.files')) focusRow(current);
  }, []);

  function onKeyDown(event: KeyboardEvent) {
    const target = { ArrowDown: current + 1, ArrowUp: current - 1, Home: 0, End: rows.length - 1 }[event.key];
    if (target !== undefined) focusRow(target);
    else if (event.key === 'Backspace') onUp();
    else return;
    event.preventDefault();
  }

  return (
    <div class="files-list">
      <ul ref={list} onKeyDown={onKeyDown}>
        {rows.map(({ name, type, link, bytes, modifiedAt }, index) => {
          const shown = visibleName(name);
          const tabIndex = index === current ? 0 : -1;
          const download = type !== 'other' && onDownload;
          const activate = type === 'folder' ? onOpen : (type === 'file' && onRead) || onCopyPath;
          return (
            <li key={name} onFocusIn={() => setChosenName(name)}>
              <button
                type="button"
                class="files-entry"
                tabIndex={tabIndex}
                title={`${shown}\nChanged ${new Date(modifiedAt).toLocaleString()}`}
                onClick={() => activate(name)}
              >
                <Icon name={type === 'folder' ? 'folder' : 'file'} />
                <bdi class="files-name">{shown}</bdi>
                {link && <Icon name="link" size={12} />}
                {type === 'folder' && <span class="visually-hidden">folder</span>}
                {type === 'file' && <span class="files-size">{formatBytes(bytes)}</span>}
              </button>
              <Button
                icon="copy"
                label={`Copy the path of ${shown}`}
                tabIndex={tabIndex}
                onClick={() => onCopyPath(name)}
              />
              {download && (
                <Button
                  icon="download"
                  label={`Download ${shown}`}
                  tabIndex={tabIndex}
                  onClick={() => download(name)}
                />
              )}
            </li>
          );
        })}
      </ul>
      {rows.length < entries.length && (
        <Button variant="quiet" onClick={() => setWanted(wanted + ROWS_AT_A_TIME)}>
          Show more of {entries.length.toLocaleString()}
        </Button>
      )}
    </div>
  );
}
