// What a dialog shows from the server, and the changes that it sends there.
import { useEffect, useRef, useState } from 'preact/hooks';
import type { Api } from '../../client/api.ts';

/** Loads `path`, and again every `everyMs` while the page is visible. A failure keeps the last value. */
export function useRemote<Value>(api: Api, path: string, everyMs?: number) {
  const [state, setState] = useState<{ value?: Value; problem?: string }>({});
  const loading = useRef<AbortController | undefined>(undefined);

  async function reload(): Promise<void> {
    // An older answer must not arrive after a newer one.
    loading.current?.abort();
    loading.current = new AbortController();
    const { signal } = loading.current;
    const next = await api.request<Value>('GET', path, { signal }).then(
      (value) => ({ value, problem: undefined }),
      (error: Error) => ({ problem: error.message }),
    );
    if (signal.aborted) return;
    loading.current = undefined;
    setState((last) => ({ ...last, ...next }));
  }

  useEffect(() => {
    void reload();
    const timer = everyMs && setInterval(() => document.hidden || loading.current || reload(), everyMs);
    return () => {
      clearInterval(timer);
      loading.current?.abort();
    };
  }, [path]);
  return { ...state, reload };
}

/** Runs changes, never two with one key at a time, and keeps the last failure. */
export function useChanges(afterwards?: () => unknown) {
  const [problem, setProblem] = useState<string>();
  const [busy, setBusy] = useState<string[]>([]);

  async function change(key: string, work: () => Promise<unknown>): Promise<void> {
    if (busy.includes(key)) return;
    setProblem(undefined);
    setBusy((keys) => [...keys, key]);
    try {
      await work();
      await afterwards?.();
    } catch (error) {
      setProblem((error as Error).message);
      // Not awaited: whoever reads the refusal may try again at once.
      void afterwards?.();
    }
    setBusy((keys) => keys.filter((each) => each !== key));
  }
  return { change, busy, problem };
}
