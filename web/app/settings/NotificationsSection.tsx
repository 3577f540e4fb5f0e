// Web Push for this device: on or off, with or without the chat's words, and a test.
import { useState } from 'preact/hooks';
import type { Host } from '../host.ts';
import { pushChoice } from '../push/choice.ts';
import { obstacle, sendTest, turnOff, turnOn } from '../push/subscription.ts';
import { Problem } from '../team/parts.tsx';
import { useChanges } from '../team/remote.ts';
import { Button } from '../ui/Button.tsx';

export function NotificationsSection({ host: { api, me } }: { host: Host }) {
  const { change, busy, problem } = useChanges();
  const [isSent, setSent] = useState(false);
  const why = obstacle();
  const choice = !why && pushChoice.value?.userId === me.id ? pushChoice.value : undefined;
  const run = (work: () => Promise<unknown>) => {
    setSent(false);
    void change('push', work);
  };
  const choose = (showsText: boolean) => run(() => turnOn(api, { userId: me.id, showsText }));

  return (
    <section class="team-section" aria-label="Notifications">
      <h3>Notifications</h3>
      <div class="settings-offer">
        <p class="muted">{why ?? 'Calls this device when a chat waits or has finished, even with the page closed.'}</p>
        {busy.length > 0 && <span class="spinner" role="img" aria-label="Working" />}
        {!why && (
          <Button icon={choice ? undefined : 'bell'} onClick={() => (choice ? run(() => turnOff(api)) : choose(false))}>
            {choice ? 'Turn off' : 'Turn on'}
          </Button>
        )}
      </div>
      {choice && (
        <div class="team-form">
          <label class="check whole">
            <input
              type="checkbox"
              checked={choice.showsText}
              onChange={({ currentTarget }) => choose(currentTarget.checked)}
            />
            Show the chat's title and text
          </label>
          <p class="muted">Others may read them on a locked screen.</p>
          <div class="settings-actions">
            <Button onClick={() => run(() => sendTest(api).then(() => setSent(true)))}>Send a test</Button>
            <span class="muted" role="status">
              {isSent && 'Sent. It should appear in a moment.'}
            </span>
          </div>
        </div>
      )}
      <Problem text={why ? undefined : problem} />
    </section>
  );
}
