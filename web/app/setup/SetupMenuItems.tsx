// The main menu's way to a clone, and to the output of the setup.
import type { Events } from '../session/events.ts';
import { showDialog } from '../shell/commands.ts';
import { MenuItem } from '../ui/Menu.tsx';

export function SetupMenuItems({ events }: { events: Events }) {
  const { mayClone, jobs = [] } = events.setup.value ?? {};
  const hasOutput = jobs.some(({ kind }) => kind !== 'clone');
  return (
    <>
      {mayClone && (
        <MenuItem icon="download" onSelect={showDialog('clone')}>
          Clone a repository…
        </MenuItem>
      )}
      {hasOutput && (
        <MenuItem icon="list" onSelect={showDialog('setup')}>
          Setup output
        </MenuItem>
      )}
      {(mayClone || hasOutput) && <hr />}
    </>
  );
}
