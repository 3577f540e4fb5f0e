// The terminals' panes: the active one, or two side by side where there is room.
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { Host } from '../host.ts';
import { perWindow } from '../preferences.ts';
import { TerminalPane } from '../terminal/TerminalPane.tsx';
import { Divider } from './Divider.tsx';
import type { Workspace } from './workspace.ts';

/** About 35 columns each. */
const MIN_SPLIT_PX = 620;
const SIDES = ['left', 'right'];
/** In percent of both. */
const rightWidth = perWindow('splitWidth', 50);

export function Terminals({ workspace, host, isCovered }: { workspace: Workspace; host: Host; isCovered: boolean }) {
  const row = useRef<HTMLDivElement>(null);
  const [tabs, shown, active] = [workspace.tabs.value, workspace.shown.value, workspace.active.value];
  useLayoutEffect(() => {
    const element = row.current as HTMLElement;
    // Of the parent, since this is hidden while there is no terminal.
    const area = element.parentElement as HTMLElement;
    const measure = () => {
      workspace.hasRoomForTwo.value = area.clientWidth >= MIN_SPLIT_PX;
    };
    const observer = new ResizeObserver(measure);
    observer.observe(area);
    measure();
    return () => observer.disconnect();
  }, []);
  const isSplit = shown.length > 1;

  return (
    <div ref={row} class="terminal-row" hidden={!active} style={{ '--right': `${rightWidth.value}%` }}>
      {tabs.map((tab) => (
        <TerminalPane
          key={tab.key}
          host={host}
          tab={tab}
          isShown={shown.includes(tab)}
          isCovered={isCovered}
          side={isSplit ? `${SIDES[shown.indexOf(tab)] ?? ''}${tab === active ? ' active' : ''}` : ''}
          onFocus={() => tab !== workspace.active.value && workspace.select(tab, { focus: false })}
          onClose={() => workspace.close(tab)}
        />
      ))}
      {isSplit && <Divider label="Width of the right terminal" width={rightWidth} />}
    </div>
  );
}
