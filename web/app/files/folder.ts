// The folder that the panel shows.
import { useEffect, useRef, useState } from 'preact/hooks';
import type { Files } from '../../client/files.ts';
import type { FolderListing, SandtermError } from '../../client/protocol.ts';
import type { Events } from '../session/events.ts';
import { childOf } from './format.ts';
import { batchCount } from './upload.ts';

/** Runs `job` after the user's programs were active, one run at a time, and only while someone can see the page. */
function useAfterActivity({ activity }: Events, job: () => Promise<void>): void {
  useEffect(() => {
    let seen = activity.value;
    let isBusy = false;
    async function run() {
      if (isBusy || document.hidden || seen === activity.peek()) return;
      [seen, isBusy] = [activity.peek(), true];
      await job();
      isBusy = false;
      void run();
    }
    const unsubscribe = activity.subscribe(run);
    document.addEventListener('visibilitychange', run);
    return () => {
      unsubscribe();
      document.removeEventListener('visibilitychange', run);
    };
  }, [activity]);
}

/** Lists one folder at a time. A folder that cannot be listed leaves the last one showing. */
export function useFolder(files: Files, events: Events) {
  const [shown, setShown] = useState<FolderListing & { from?: string }>();
  const [problem, setProblem] = useState('');
  const [absence, setAbsence] = useState('');
  const [filter, setFilter] = useState('');
  const [isLoading, setLoading] = useState(false);
  const latest = useRef({ path: '.', cancel: new AbortController(), loading: Promise.resolve() });

  function open(path: string, from?: string): void {
    const before = latest.current;
    before.cancel.abort();
    const cancel = new AbortController();
    latest.current = { path, cancel, loading: load(path, from, before.path, cancel.signal) };
  }

  async function load(path: string, from: string | undefined, lastPath: string, signal: AbortSignal) {
    setLoading(true);
    try {
      const listing = await files.list(path, signal);
      setShown({ ...listing, from });
      setProblem('');
      setAbsence('');
      if (path !== lastPath) setFilter('');
    } catch (error) {
      if (signal.aborted) return;
      latest.current.path = lastPath;
      setProblem((error as Error).message);
    }
    setLoading(false);
  }

  const refresh = () => open(latest.current.path);
  useEffect(() => {
    refresh();
    return () => latest.current.cancel.abort();
  }, [batchCount.value]);

  async function catchUp() {
    // Or an older listing could arrive after this one.
    await latest.current.loading;
    const { path, cancel } = latest.current;
    try {
      const listing = await files.list(path, cancel.signal, { background: true });
      setShown((before) => ({ ...before, ...listing }));
      setAbsence('');
    } catch (error) {
      // Nobody asked, so only what is wrong with the folder itself is worth saying.
      if ((error as SandtermError).code === 'NOT_FOUND') setAbsence((error as Error).message);
    }
  }
  useAfterActivity(events, catchUp);
  return { shown, problem: problem || absence, setProblem, filter, setFilter, isLoading, open, refresh };
}

/** The folders from the workspace down to `path`. */
export function trailOf(workspace: string, path: string) {
  const trail = [{ name: workspace.split('/').findLast(Boolean) ?? '/', path: workspace }];
  for (const name of path.slice(workspace.length).split('/').filter(Boolean)) {
    trail.push({ name, path: childOf(trail.at(-1)?.path ?? '', name) });
  }
  return trail;
}
