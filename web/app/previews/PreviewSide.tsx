// A preview beside the terminal, and the list of ports while it is open.
import './previews.css';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Host } from '../host.ts';
import { isNarrow } from '../preferences.ts';
import { Button } from '../ui/Button.tsx';
import { lazy } from '../ui/lazy.tsx';
import { keepFocusFrom } from './focus.ts';
import { besidePort, isListOpen, linkTo, openBeside, openInTab, startPreviews } from './open.ts';

/** All that an ordinary page may do, except to navigate the page around it. */
const FRAME_RIGHTS =
  'allow-scripts allow-same-origin allow-forms allow-modals allow-popups allow-downloads allow-pointer-lock';

const PortsDialog = lazy(async () => (await import('./PortsDialog.tsx')).PortsDialog);

function closeList(): void {
  isListOpen.value = false;
}

/** Each one loads a link of its own, since a link works once. */
function Frame({ host, port }: { host: Host; port: number }) {
  const frame = useRef<HTMLIFrameElement>(null);
  const [{ url, problem }, setState] = useState<{ url?: string; problem?: string }>({});
  useEffect(() => {
    linkTo(host.api, port).then(
      (url) => setState({ url }),
      ({ message }) => setState({ problem: message }),
    );
  }, []);
  useLayoutEffect(() => (frame.current ? keepFocusFrom(frame.current) : undefined), [url]);
  if (problem) return <p role="alert">{problem}</p>;
  if (!url) return <span class="spinner" role="img" aria-label="Loading" />;
  return <iframe ref={frame} title={`Port ${port}`} src={url} sandbox={FRAME_RIGHTS} />;
}

export function PreviewSide({ host, onClose }: { host: Host; onClose(): void }) {
  const [loads, setLoads] = useState(0);
  useLayoutEffect(() => startPreviews(host), [host]);
  useEffect(() => closeList, []);
  const port = besidePort.value;
  const ports = host.events.ports.value;
  const close = () => {
    openBeside(0);
    onClose();
  };
  return (
    <>
      {port > 0 && ports && !isNarrow.value && (
        <aside class="side preview-side" aria-label="Preview">
          <header>
            <h2>
              Port {port} <bdi class="muted">{ports.find((each) => each.port === port)?.command}</bdi>
            </h2>
            <Button icon="refresh" label="Reload the preview" onClick={() => setLoads(loads + 1)} />
            <Button icon="external" label="Open in a new tab" onClick={() => openInTab(host, port)} />
            <Button icon="close" label="Close the preview" onClick={close} />
          </header>
          <Frame key={`${port} ${loads}`} host={host} port={port} />
        </aside>
      )}
      {isListOpen.value && <PortsDialog host={host} onClose={closeList} />}
    </>
  );
}
