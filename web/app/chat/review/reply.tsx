// The server's answer to a question that a view asks when it opens.
import { useEffect, useState } from 'preact/hooks';
import { Button } from '../../ui/Button.tsx';

interface Asked<Reply> {
  reply?: Reply;
  error?: Error;
  askAgain(): void;
}

/** The last reply stays until the next has come. */
export function useReply<Reply>(ask: () => Promise<Reply>, inputs: unknown[] = []): Asked<Reply> {
  const [state, setState] = useState<Omit<Asked<Reply>, 'askAgain'>>({});
  const [attempt, setAttempt] = useState(0);
  useEffect(() => {
    let isCurrent = true;
    ask().then(
      (reply) => isCurrent && setState({ reply }),
      (error) => isCurrent && setState({ error }),
    );
    return () => {
      isCurrent = false;
    };
  }, [...inputs, attempt]);
  const askAgain = () => {
    setState({});
    setAttempt((count) => count + 1);
  };
  return { ...state, askAgain };
}

/** In place of a reply that has not come. */
export function Awaited({ error, askAgain }: Asked<unknown>) {
  return error ? (
    <p class="review-note error" role="alert">
      {error.message} <Button onClick={askAgain}>Try again</Button>
    </p>
  ) : (
    <p class="review-note">
      <span class="spinner" /> Loading…
    </p>
  );
}
