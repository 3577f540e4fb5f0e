// The folder that the panel shows.
import { useEffect, useRef, useState } from 'preact/hooks';
import type { Files } from '../../client/files.ts';
import type { FolderListing } from '../../client/protocol.ts';
import { childOf } from './format.ts';
import { batchCount } from './upload.ts';

/** Lists one folder at a time. A folder that cannot be listed leaves the last one showing. */
export function useFolder(files: Files) {
  const [shown, setShown] = useState<FolderListing & { from?: string }>();
  const [problem, setProblem] = useState('');
  const [filter, setFilter] = useState('');
  const [isLoading, setLoading] = useState(false);
  const latest = useRef({ path: '.', cancel: new AbortController() });

  async function open(path: string, from?: string) {
    const before = latest.current;
    before.cancel.abort();
    const cancel = new AbortController();
    latest.current = { path, cancel };
    setLoading(true);
    try {
      const listing = await files.list(path, cancel.signal);
      setShown({ ...listing, from });
      setProblem('');
      if (path !== before.path) setFilter('');
    } catch (error) {
      if (cancel.signal.aborted) return;
      latest.current.path = before.path;
      setProblem((error as Error).message);
    }
    setLoading(false);
  }

  const refresh = () => open(latest.current.path);
  useEffect(() => {
    void refresh();
    return () => latest.current.cancel.abort();
  }, [batchCount.value]);
  return { shown, problem, setProblem, filter, setFilter, isLoading, open, refresh };
}

/** The folders from the workspace down to `path`. */
export function trailOf(workspace: string, path: string) {
  const trail = [{ name: workspace.split('/').findLast(Boolean) ?? '/', path: workspace }];
  for (const name of path.slice(workspace.length).split('/').filter(Boolean)) {
    trail.push({ name, path: childOf(trail.at(-1)?.path ?? '', name) });
  }
  return trail;
}
