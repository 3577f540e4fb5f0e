// Giving up on work that cannot itself be cancelled.

/** Rejects with the signal's reason as soon as it aborts. `onLate` is given a result that nobody waits for any more. */
export function unlessAborted<T>(work: Promise<T>, signal: AbortSignal, onLate?: (result: T) => unknown): Promise<T> {
  return new Promise((resolve, reject) => {
    const giveUp = () => reject(signal.reason);
    if (signal.aborted) giveUp();
    signal.addEventListener('abort', giveUp);
    work
      .then((result) => (signal.aborted ? void onLate?.(result) : resolve(result)), reject)
      .finally(() => signal.removeEventListener('abort', giveUp));
  });
}

/** Undefined if the time runs out first. */
export function within<T>(ms: number, work: Promise<T>): Promise<T | undefined> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => resolve(undefined), ms);
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
