// The row of tabs.
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { Tab } from '../terminal/tab.ts';
import { Icon } from '../ui/Icon.tsx';
import { showDialog } from './commands.ts';
import { AllTabs, useHiddenEnds } from './TabOverflow.tsx';
import type { Workspace } from './workspace.ts';

const MIDDLE_BUTTON = 1;
const MARKS = { output: 'has new output', bell: 'rang the bell', done: 'has finished a command' };
const ICONS = { bell: 'bell', done: 'check' } as const;

export function TabStrip({ workspace }: { workspace: Workspace }) {
  const dragged = useRef<Tab>(undefined);
  const [tabs, active] = [workspace.tabs.value, workspace.active.value];
  const isGuest = !!workspace.me.share;
  const strip = useRef<HTMLDivElement>(null);
  const hiddenEnds = useHiddenEnds(strip, tabs.length);
  useLayoutEffect(() => {
    document.getElementById(active?.key ?? '')?.scrollIntoView({ block: 'nearest', inline: 'nearest' });
  }, [active, !hiddenEnds]);
  if (tabs.length === 0) return null;

  const rename = (tab: Tab) => !isGuest && tab.id && showDialog('rename')();
  const close = (tab: Tab) => !isGuest && workspace.close(tab);
  const onKeyDown = (tab: Tab, event: KeyboardEvent) => {
    const { key, shiftKey } = event;
    const [before, after] = [workspace.neighbour(-1), workspace.neighbour(1)];
    const to = { ArrowLeft: before, ArrowRight: after, Home: tabs[0], End: tabs.at(-1) }[key];
    if (to) {
      if (shiftKey) workspace.move(tab, to);
      else workspace.select(to, { focus: false });
      // After the render, which may move the element.
      setTimeout(() => document.getElementById((shiftKey ? tab : to).key)?.focus());
    } else if (key === 'Enter' || key === ' ') workspace.select(tab);
    else if (key === 'F2') rename(tab);
    else if (key === 'Delete') close(tab);
    else return;
    event.preventDefault();
  };

  return (
    <>
      <div ref={strip} class={`tabs ${hiddenEnds}`} role="tablist" aria-label="Terminals">
        {tabs.map((tab) => {
          const [mark, label] = [tab.mark.value, workspace.labels.value.get(tab)];
          const onClick = ({ target }: MouseEvent) => {
            if ((target as Element).closest('.tab-close')) return close(tab);
            workspace.show(tab);
          };
          return (
            <div
              key={tab.key}
              id={tab.key}
              class={`tab${tab.hasEnded.value ? ' ended' : ''}${workspace.shown.value.includes(tab) ? ' shown' : ''}`}
              role="tab"
              title={label}
              aria-selected={tab === active}
              aria-controls={`${tab.key}-panel`}
              tabIndex={tab === active ? 0 : -1}
              draggable={tabs.length > 1}
              onClick={onClick}
              onDblClick={() => rename(tab)}
              onAuxClick={({ button }) => button === MIDDLE_BUTTON && close(tab)}
              onKeyDown={(event) => onKeyDown(tab, event)}
              onDragStart={() => {
                dragged.current = tab;
              }}
              onDragEnd={() => {
                dragged.current = undefined;
              }}
              onDragOver={(event) => dragged.current && event.preventDefault()}
              onDrop={() => dragged.current && workspace.move(dragged.current, tab)}
            >
              <span class={`tab-icon ${mark ?? ''}`}>
                {mark !== 'output' && <Icon name={mark ? ICONS[mark] : 'terminal'} size={14} />}
              </span>
              <bdi>{label}</bdi>
              {mark && <span class="visually-hidden">{MARKS[mark]}</span>}
              {!isGuest && (
                <span class="tab-close" title="Close terminal" aria-hidden="true">
                  <Icon name="close" size={13} />
                </span>
              )}
            </div>
          );
        })}
      </div>
      {hiddenEnds && <AllTabs workspace={workspace} />}
    </>
  );
}
