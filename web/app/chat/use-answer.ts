// The server's answer to what is being typed. One request is under way at a time, and then the newest text is asked.
import { useLayoutEffect, useRef, useState } from 'preact/hooks';

export interface Answered<Answer> {
  /** The question that this answers, which may be an earlier one. */
  key: string;
  answer?: Answer;
  error?: string;
}

/** With no `key`, nothing is asked, and the last answer is forgotten. */
export function useAnswer<Answer>(key: string | undefined, ask: () => Promise<Answer>): Answered<Answer> | undefined {
  const [answered, setAnswered] = useState<Answered<Answer>>();
  const isAsking = useRef(false);
  useLayoutEffect(() => {
    if (key === undefined) return setAnswered(undefined);
    if (isAsking.current || answered?.key === key) return;
    isAsking.current = true;
    const settle = (outcome: Omit<Answered<Answer>, 'key'>) => {
      isAsking.current = false;
      setAnswered({ key, ...outcome });
    };
    ask().then(
      (answer) => settle({ answer }),
      (error) => settle({ error: error.message }),
    );
  }, [key, answered]);
  return key === undefined ? undefined : answered;
}
