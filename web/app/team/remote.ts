// What a dialog shows from the server, and the changes that it sends there.
import { useEffect, useRef, useState } from 'preact/hooks';
import type { Api } from '../../client/api.ts';

/** Loads `path`, and again whenever `version` changes. A failure keeps the last value. */
export function useRemote<Value>(api: Api, path: string, version?: unknown) {
  const [state, setState] = useState<{ value?: Value; problem?: string }>({});
  const turns = useRef({ asked: 0, shown: 0 }).current;

  async function reload(): Promise<void> {
    const turn = ++turns.asked;
    const next = await api.request<Value>('GET', path).then(
      (value) => ({ value, problem: undefined }),
      (error: Error) => ({ problem: error.message }),
    );
    // An older answer must not replace a newer one. It is not cancelled, or quick changes would let none arrive.
    if (turn < turns.shown) return;
    turns.shown = turn;
    setState((last) => ({ ...last, ...next }));
  }

  useEffect(() => void reload(), [path, version]);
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
