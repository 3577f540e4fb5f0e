// The messages of a chat. Only the blocks near the viewport are drawn; the others keep their height and nothing else.
import './transcript.css';
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import { Button } from '../ui/Button.tsx';
import { Icon } from '../ui/Icon.tsx';
import type { Desk } from './desk.ts';
import { StreamingMarkdown } from './Markdown.tsx';
import { Bubble, Message, UserMessage } from './Message.tsx';
import { blocksOf, type Row } from './rows.ts';
import { Scroller } from './scroller.ts';
import { reveal, useSoughtRow } from './seeking.ts';
import { Thumbnail } from './Thumbnail.tsx';

const GUESSED_ROW_PX = 72;
/** The newest blocks are drawn at once, without waiting to be found near. */
const EAGER_BLOCKS = 2;

interface PartProps {
  desk: Desk;
  scroller: Scroller;
}

interface BlockProps extends PartProps {
  rows: Row[];
  isEager: boolean;
  /** The row to scroll to, if it is one of these. */
  sought?: Row;
}

function Block({ desk, scroller, rows, isEager, sought }: BlockProps) {
  const root = useRef<HTMLDivElement>(null);
  /** Set while it is not drawn. */
  const [height, setHeight] = useState(isEager ? undefined : rows.length * GUESSED_ROW_PX);
  useLayoutEffect(() => {
    const element = root.current as HTMLElement;
    return scroller.watch(element, (isNear, heightPx) => {
      const isInUse = () => element.matches(':focus-within') || getSelection()?.containsNode(element, true);
      if (isNear) setHeight(undefined);
      else if (!isInUse()) setHeight(heightPx);
    });
  }, []);
  useLayoutEffect(() => {
    if (!sought) return;
    if (height !== undefined) return setHeight(undefined);
    reveal(desk, scroller, root.current?.querySelectorAll<HTMLElement>(':scope > .chat-row')[rows.indexOf(sought)]);
  }, [sought, height]);
  return (
    <div ref={root} class="chat-block" style={{ height: height === undefined ? '' : `${height}px` }}>
      {height === undefined && rows.map((row) => <Message key={row.message.id} desk={desk} row={row} />)}
    </div>
  );
}

function Older({ desk, scroller }: PartProps) {
  const root = useRef<HTMLParagraphElement>(null);
  const [isRefused, setRefused] = useState(false);
  const load = () => {
    setRefused(false);
    desk.conversation?.loadOlder().catch((error) => {
      setRefused(true);
      desk.report(error);
    });
  };
  useLayoutEffect(() => scroller.watch(root.current as Element, (isNear) => isNear && load()), []);
  return (
    <p ref={root} class="chat-status">
      {isRefused ? (
        <Button onClick={load}>Load earlier messages</Button>
      ) : (
        <>
          <span class="spinner" />
          Loading earlier messages…
        </>
      )}
    </p>
  );
}

function Contents({ desk, scroller }: PartProps) {
  const thread = desk.thread.value;
  const { messages, runs, runId, partialText, statusText, permissions, queued, unsent } = thread;
  const originId = useRef<string | undefined>(undefined);
  const blocks = useMemo(() => {
    if (!messages.some(({ id }) => id === originId.current)) originId.current = messages[0]?.id;
    return [...blocksOf(thread, originId.current)];
  }, [messages, runs, runId, permissions]);
  const sought = useSoughtRow(desk, () => blocks.flatMap(([, rows]) => rows));
  const history = useMemo(() => {
    return blocks.map(([number, rows], index) => (
      <Block
        key={`${originId.current} ${number}`}
        desk={desk}
        scroller={scroller}
        rows={rows}
        isEager={index >= blocks.length - EAGER_BLOCKS}
        sought={sought && rows.includes(sought) ? sought : undefined}
      />
    ));
  }, [blocks, sought]);
  useLayoutEffect(() => {
    if (unsent.length) scroller.toEnd();
  }, [unsent.at(-1)]);

  const isConnected = desk.overview.value.connection === 'connected';
  const status = thread.isLoaded ? runId && !permissions.length && (statusText ?? 'Working…') : 'Loading…';
  return (
    <>
      {thread.hasOlder && <Older key={messages[0]?.id} desk={desk} scroller={scroller} />}
      {history}
      {partialText && <StreamingMarkdown text={partialText} />}
      {thread.error && (
        <div class="chat-callout failure" role="alert">
          <Icon name="alert" />
          <p>
            {thread.isLoaded ? 'This chat is not up to date.' : 'This chat was not loaded.'} {thread.error}
          </p>
        </div>
      )}
      {status && !thread.error && (
        <p class="chat-status">
          <span class="spinner" />
          {status}
        </p>
      )}
      {queued.map((message) => (
        <UserMessage key={message.id} desk={desk} message={message} />
      ))}
      {unsent.map(({ key, text, images }) => (
        <Bubble
          key={key}
          text={text}
          images={images.map((image, index) => <Thumbnail key={index} image={image} />)}
          note={isConnected ? 'Sending…' : 'Will be sent when the connection is back'}
        />
      ))}
    </>
  );
}

export function Transcript({ desk }: { desk: Desk }) {
  const viewport = useRef<HTMLElement>(null);
  const content = useRef<HTMLDivElement>(null);
  const [scroller, setScroller] = useState<Scroller>();
  useLayoutEffect(() => {
    const created = new Scroller(viewport.current as HTMLElement, content.current as HTMLElement);
    setScroller(created);
    return () => created.dispose();
  }, []);
  const toEnd = () => {
    scroller?.toEnd();
    viewport.current?.focus();
  };
  return (
    <div class="chat-transcript">
      <section
        ref={viewport}
        aria-label="Messages"
        // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard scrolls it
        tabIndex={0}
        onClickCapture={({ target }) => (target as Element).closest('summary') && scroller?.holdStill()}
      >
        <div ref={content} class="chat-column">
          {scroller && <Contents desk={desk} scroller={scroller} />}
        </div>
      </section>
      {scroller?.isAtEnd.value === false && (
        <Button class="chat-to-end" icon="arrowDown" label="Go to the newest message" onClick={toEnd} />
      )}
    </div>
  );
}
