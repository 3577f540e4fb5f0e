// What every view of a job shares: its state, its output, and asking the server to act on it.
import './setup.css';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { SetupJob, SetupJobWithOutput } from '../../client/protocol.ts';
import type { Host } from '../host.ts';
import { Icon } from '../ui/Icon.tsx';
import { notifyError } from '../ui/notices.tsx';

/** The event stream brings the result. */
export function ask(host: Host, path: string): void {
  host.api.request('POST', `api/setup/${path}`).catch(notifyError);
}

export function JobState({ job: { state, message } }: { job: SetupJob }) {
  return (
    <p class={`setup-state ${state}`} role={state === 'failed' ? 'alert' : 'status'}>
      {state === 'running' ? <span class="spinner" /> : <Icon name={state === 'done' ? 'check' : 'alert'} />}
      <span>{message}</span>
    </p>
  );
}

/** Its last lines while it runs, and then all that was kept. */
export function JobOutput({ host, job }: { host: Host; job: SetupJob }) {
  const [whole, setWhole] = useState<Pick<SetupJobWithOutput, 'id' | 'output'>>();
  const box = useRef<HTMLPreElement>(null);
  const isAtEnd = useRef(true);
  const isOnline = !host.events.problem.value;
  useEffect(() => {
    if (job.state === 'running' || !isOnline) return;
    host.api.request<SetupJobWithOutput>('GET', `api/setup/${job.kind}`).then(setWhole, notifyError);
  }, [job.id, job.state, isOnline]);
  const text = (whole?.id === job.id ? whole.output : job.tail)?.trimEnd();
  useLayoutEffect(() => {
    if (isAtEnd.current) box.current?.scrollTo(0, box.current.scrollHeight);
  }, [text]);
  const onScroll = ({ currentTarget: { scrollTop, clientHeight, scrollHeight } }: { currentTarget: HTMLElement }) => {
    isAtEnd.current = scrollTop + clientHeight >= scrollHeight - 4;
  };
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
    <pre ref={box} class="setup-output" tabIndex={0} hidden={!text} onScroll={onScroll}>
      {text}
    </pre>
  );
}
