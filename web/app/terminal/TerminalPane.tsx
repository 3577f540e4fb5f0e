// A tab's terminal, with what is said about its state. Hidden panes stay connected.
import './terminal.css';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Host } from '../host.ts';
import { RecordingBar } from '../recordings/RecordingBar.tsx';
import { showDialog } from '../shell/commands.ts';
import { Button } from '../ui/Button.tsx';
import { notifyError } from '../ui/notices.tsx';
import { filesIn } from '../ui/paste.ts';
import { countJobs } from '../upkeep/words.ts';
import { type Dropped, droppedIn, pastedFiles, sendFiles, withOwnName } from './drop.ts';
import { SearchBar } from './SearchBar.tsx';
import type { Tab } from './tab.ts';

interface PaneProps {
  host: Host;
  tab: Tab;
  isShown: boolean;
  /** On a narrow screen, by the chat or the files. */
  isCovered: boolean;
  /** Its classes as one of two. */
  side: string;
  onFocus(): void;
  onClose(): void;
}

export function TerminalPane({ host, tab, isShown, isCovered, side, onFocus, onClose }: PaneProps) {
  const slot = useRef<HTMLDivElement>(null);
  const [isDropping, setDropping] = useState(false);
  useLayoutEffect(() => slot.current?.append(tab.element), [tab]);
  useLayoutEffect(() => tab.setShown(isShown, isCovered), [tab, isShown, isCovered]);

  const closeSearch = () => {
    tab.isSearching.value = false;
    tab.focus();
  };
  const send = (files: Dropped[]) => files.length > 0 && sendFiles(host, tab, files).catch(notifyError);
  const onDragOver = (event: DragEvent) => {
    if (!event.dataTransfer?.types.includes('Files')) return;
    event.preventDefault();
    setDropping(true);
  };
  const onDrop = (event: DragEvent) => {
    event.preventDefault();
    setDropping(false);
    if (event.dataTransfer) send(droppedIn(event.dataTransfer));
  };
  const onPaste = async (event: ClipboardEvent) => {
    if (!event.clipboardData) return;
    // A copied file comes with its name as text, which is not wanted too.
    if (filesIn(event.clipboardData).length > 0) {
      event.preventDefault();
      event.stopPropagation();
    }
    send((await pastedFiles(event.clipboardData)).map(withOwnName));
  };

  return (
    <div
      class={`terminal-pane ${side}`}
      role="tabpanel"
      id={`${tab.key}-panel`}
      aria-labelledby={tab.key}
      hidden={!isShown}
      onFocusIn={onFocus}
      onDragOver={onDragOver}
      onDragLeave={() => setDropping(false)}
      onDrop={onDrop}
    >
      <RecordingBar api={host.api} tab={tab} />
      <div class="terminal-slot" ref={slot} onPasteCapture={onPaste} />
      <Waiting tab={tab} />
      {tab.isSearching.value && <SearchBar tab={tab} onClose={closeSearch} />}
      <Ended tab={tab} host={host} onClose={onClose} />
      {isDropping && <div class="drop-hint">Drop to upload, and type the path</div>}
    </div>
  );
}

function Waiting({ tab }: { tab: Tab }) {
  const state = tab.state.value;
  if (state.name !== 'connecting' && state.name !== 'starting' && state.name !== 'reconnecting') return null;
  return (
    <div class={`terminal-waiting ${state.name}`} role="status">
      <span class="spinner" />
      {state.name === 'connecting' && <span>Connecting…</span>}
      {state.name === 'starting' && <span>{state.message}</span>}
      {state.name === 'reconnecting' && (
        <>
          <span>
            <b>Reconnecting…</b> {state.message} <span class="muted">What you type is kept.</span>
          </span>
          <Button onMouseDown={(event) => event.preventDefault()} onClick={() => tab.view.connection.connect()}>
            Try now
          </Button>
        </>
      )}
    </div>
  );
}

function Ended({ tab, host, onClose }: Pick<PaneProps, 'tab' | 'host' | 'onClose'>) {
  const state = tab.state.value;
  if (state.name !== 'exited' && state.name !== 'failed') return null;
  const isGuest = !!host.me.share;
  const jobs = host.events.terminals.value?.find(({ id }) => id === tab.id)?.leftJobs;
  const isFault = state.name === 'failed' || state.reason === 'OUT_OF_MEMORY' || (!state.reason && state.code !== 0);
  // A share link ends with its terminal.
  const isGone = isGuest && state.name === 'exited' && state.reason === 'TERMINAL_CLOSED';
  return (
    <div class={isFault ? 'terminal-ended fault' : 'terminal-ended'} role="alert">
      <span>{state.message ?? `The program exited with code ${state.code}.`}</span>
      {jobs && <Button onClick={showDialog('jobs')}>{countJobs(jobs)}</Button>}
      {!isGone && (
        <Button variant="primary" onClick={() => tab.startAgain()}>
          {state.name === 'exited' && !isGuest ? 'Start again' : 'Try again'}
          {!isGuest && <span aria-hidden="true">↵</span>}
        </Button>
      )}
      {!isGuest && <Button onClick={onClose}>Close tab</Button>}
    </div>
  );
}
