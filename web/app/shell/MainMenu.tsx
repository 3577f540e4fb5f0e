// The menu at the end of the top bar.
import type { Signal } from '@preact/signals';
import { FONT_SIZES, fontSize, predictiveEcho, screenReader, themeChoice } from '../preferences.ts';
import { showList } from '../previews/open.ts';
import { RecordMenuItem } from '../recordings/RecordingBar.tsx';
import { signOut } from '../session/session.ts';
import { SetupMenuItems } from '../setup/SetupMenuItems.tsx';
import { Button } from '../ui/Button.tsx';
import { confirm } from '../ui/confirm.tsx';
import { Menu, MenuItem } from '../ui/Menu.tsx';
import { notifyError } from '../ui/notices.tsx';
import { COMMANDS, keysOf, showDialog } from './commands.ts';
import { askToRebuild } from './rebuild.ts';
import { TerminalMenuItems } from './TerminalMenuItems.tsx';
import type { Workspace } from './workspace.ts';

const THEME_NAMES = [
  ['system', 'Auto'],
  ['light', 'Light'],
  ['dark', 'Dark'],
] as const;
const ECHO_NAMES = [
  ['auto', 'Auto'],
  ['on', 'On'],
  ['off', 'Off'],
] as const;

export function MainMenu({ workspace }: { workspace: Workspace }) {
  const { me } = workspace;
  const tab = workspace.active.value;
  const isGuest = !!me.share;
  // Read for its changes: a tab has an id once it has connected.
  const isOwn = tab?.state.value && tab.id && !isGuest;
  const stopSandbox = async () => {
    const text = 'Every terminal and chat in it ends. Your files are kept, and the next terminal starts it again.';
    if (await confirm({ title: 'Stop your sandbox?', text, action: 'Stop sandbox' })) {
      await workspace.askSandbox('stop').catch(notifyError);
    }
  };

  return (
    <Menu id="main-menu" icon="more" label="Menu">
      {tab && (
        <>
          <MenuItem icon="search" keys={keysOf(COMMANDS.find)} onSelect={() => COMMANDS.find.run(workspace)}>
            Find
          </MenuItem>
          <MenuItem icon="copy" onSelect={showDialog('text')}>
            Select text
          </MenuItem>
          {isOwn && (
            <>
              <MenuItem icon="edit" onSelect={showDialog('rename')}>
                Rename
              </MenuItem>
              <MenuItem icon="link" onSelect={showDialog('share')}>
                Share this terminal
              </MenuItem>
              <RecordMenuItem api={workspace.api} tab={tab} />
            </>
          )}
          <TerminalMenuItems workspace={workspace} tab={tab} />
          {!isGuest && (
            <MenuItem icon="close" keys={keysOf(COMMANDS.close)} onSelect={() => workspace.close(tab)}>
              Close terminal
            </MenuItem>
          )}
          {workspace.events.ports.value && (
            <MenuItem icon="globe" onSelect={showList}>
              Previews…
            </MenuItem>
          )}
          <hr />
        </>
      )}
      <SetupMenuItems events={workspace.events} />
      <Appearance />
      <MenuItem icon="keyboard" onSelect={showDialog('shortcuts')}>
        Keyboard shortcuts
      </MenuItem>
      <hr />
      {!isGuest && (
        <MenuItem icon="record" onSelect={showDialog('recordings')}>
          Recordings
        </MenuItem>
      )}
      {!isGuest && (
        <MenuItem icon="sliders" onSelect={showDialog('settings')}>
          Settings
        </MenuItem>
      )}
      {!isGuest && (
        <MenuItem icon="user" onSelect={showDialog('account')}>
          Account
        </MenuItem>
      )}
      {me.templates && me.templates.offered.length > 1 && (
        <MenuItem icon="columns" onSelect={showDialog('templates')}>
          Switch template
        </MenuItem>
      )}
      {me.role === 'admin' && (
        <MenuItem icon="shield" onSelect={showDialog('admin')}>
          Admin
        </MenuItem>
      )}
      {!!workspace.events.sandbox.value?.maxAwakeSeconds && (
        <MenuItem icon="clock" onSelect={showDialog('awake')}>
          Keep awake…
        </MenuItem>
      )}
      {workspace.events.sandbox.value?.disk && (
        <MenuItem icon="disk" onSelect={showDialog('disk')}>
          Disk usage
        </MenuItem>
      )}
      {me.sandbox?.isolated && workspace.events.sandbox.value?.state === 'running' && (
        <MenuItem icon="stop" onSelect={stopSandbox}>
          Stop sandbox
        </MenuItem>
      )}
      {me.sandbox?.driver === 'docker' && (
        <MenuItem icon="refresh" onSelect={() => askToRebuild(workspace)}>
          Rebuild sandbox
        </MenuItem>
      )}
      <MenuItem icon="signOut" onSelect={() => signOut(workspace.api).catch(notifyError)}>
        {isGuest ? 'Leave' : 'Sign out'}
      </MenuItem>
    </Menu>
  );
}

interface ChoiceProps<Value> {
  label: string;
  names: readonly (readonly [Value, string])[];
  chosen: Signal<Value>;
}

function Choice<Value extends string>({ label, names, chosen }: ChoiceProps<Value>) {
  return (
    <fieldset class="menu-row" aria-label={label}>
      <span>{label}</span>
      {names.map(([value, name]) => (
        <Button
          variant="quiet"
          tabIndex={-1}
          key={value}
          role="menuitemradio"
          aria-checked={chosen.value === value}
          onClick={() => {
            chosen.value = value;
          }}
        >
          {name}
        </Button>
      ))}
    </fieldset>
  );
}

/** These leave the menu open, so that the change can be seen and tuned. */
function Appearance() {
  const resize = (step: number) => () => {
    fontSize.value = Math.min(Math.max(fontSize.value + step, FONT_SIZES.min), FONT_SIZES.max);
  };
  const item = { variant: 'quiet', tabIndex: -1 } as const;
  return (
    <>
      <Choice label="Theme" names={THEME_NAMES} chosen={themeChoice} />
      <fieldset class="menu-row" aria-label="Text size">
        <span>Text size</span>
        <Button {...item} role="menuitem" icon="minus" label="Smaller text" onClick={resize(-1)} />
        <span>{fontSize.value}</span>
        <Button {...item} role="menuitem" icon="plus" label="Larger text" onClick={resize(1)} />
      </fieldset>
      <Choice label="Predictive echo" names={ECHO_NAMES} chosen={predictiveEcho} />
      <fieldset class="menu-row" aria-label="Screen reader">
        <span>Screen reader</span>
        <Button
          {...item}
          role="menuitemcheckbox"
          aria-label="Screen reader mode"
          aria-checked={screenReader.value}
          onClick={() => {
            screenReader.value = !screenReader.value;
          }}
        >
          {screenReader.value ? 'On' : 'Off'}
        </Button>
      </fieldset>
    </>
  );
}
