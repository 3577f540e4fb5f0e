// Offers a new chat a git worktree of its own, where its folder is in a repository.
import { useEffect, useState } from 'preact/hooks';
import type { Desk } from '../desk.ts';

export function WorktreeChoice({ desk }: { desk: Desk }) {
  const cwd = desk.newFolder.value;
  const [repository, setRepository] = useState<string>();
  // The answer is no until the sandbox runs, which it does once its agent has been asked about.
  const isAsked = !!desk.overview.value.claude;
  useEffect(() => {
    desk.client.request('worktree.check', { cwd }).then(
      ({ isPossible }) => isPossible && setRepository(cwd),
      () => {},
    );
  }, [cwd, isAsked]);
  const isChosen = desk.worktreeOf.value === cwd;
  if (repository !== cwd && !isChosen) return null;
  return (
    <label
      class="chat-worktree"
      title="A checkout of the last commit on a new branch, so that chats can work side by side"
    >
      <input
        type="checkbox"
        checked={isChosen}
        onChange={() => {
          desk.worktreeOf.value = isChosen ? undefined : cwd;
        }}
      />
      In a git worktree of its own
    </label>
  );
}
