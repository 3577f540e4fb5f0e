// What stands between the user and a reply, and the way past it.
import { useEffect, useRef, useState } from 'preact/hooks';
import { CLAUDE_LOGIN_PROFILE, type ClaudeStatus, DEFAULT_BACKEND } from '../../client/chat-protocol.ts';
import { Button } from '../ui/Button.tsx';
import { Icon } from '../ui/Icon.tsx';
import type { Desk } from './desk.ts';

function Unavailable({ desk, claude }: { desk: Desk; claude: ClaudeStatus }) {
  const root = useRef<HTMLDivElement>(null);
  const [isChecking, setChecking] = useState(false);
  const check = async () => {
    setChecking(true);
    await desk.client.request('claude.check', {}).catch(desk.report);
    setChecking(false);
  };
  // Whoever comes back from a terminal may have signed in there.
  useEffect(() => {
    const pane = root.current?.closest<HTMLElement>('.chat');
    const onReturn = ({ relatedTarget }: FocusEvent) => pane?.contains(relatedTarget as Node) || check();
    pane?.addEventListener('focusin', onReturn);
    return () => pane?.removeEventListener('focusin', onReturn);
  }, []);
  const needsSignIn = claude.reason === 'not_logged_in';
  return (
    <div ref={root} class="chat-callout">
      {isChecking ? <span class="spinner" /> : <Icon name={needsSignIn ? 'user' : 'alert'} />}
      <p>{needsSignIn ? 'Claude Code is not signed in.' : claude.message}</p>
      {needsSignIn && (
        <Button variant="primary" onClick={() => desk.host.openTerminal(CLAUDE_LOGIN_PROFILE)}>
          Sign in to Claude
        </Button>
      )}
      <Button icon="refresh" label="Check again" onClick={check} />
    </div>
  );
}

export function Obstacles({ desk }: { desk: Desk }) {
  const { connection, problem, claude } = desk.overview.value;
  return (
    <div role="status">
      {problem && (
        <div class="chat-callout">
          {connection === 'failed' ? <Icon name="alert" /> : <span class="spinner" />}
          <p>{connection === 'failed' ? problem : `Reconnecting to the chat… ${problem}`}</p>
        </div>
      )}
      {claude?.available === false && desk.backend.value.id === DEFAULT_BACKEND && (
        <Unavailable desk={desk} claude={claude} />
      )}
      {desk.chat.value?.state === 'terminal' && (
        <div class="chat-callout">
          <Icon name="terminal" />
          <p>This chat is open in a terminal. Close that to go on here.</p>
        </div>
      )}
    </div>
  );
}
