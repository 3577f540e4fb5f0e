// When the tabs do not fit: which ends of the strip hide some, and a menu of them all.
import type { RefObject } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';
import { Menu, MenuItem } from '../ui/Menu.tsx';
import type { Workspace } from './workspace.ts';

/** Class names for the ends that hide tabs. Empty if all fit. */
export function useHiddenEnds(strip: RefObject<HTMLElement | null>, tabCount: number): string {
  const [ends, setEnds] = useState('');
  useLayoutEffect(() => {
    const element = strip.current;
    if (!element) return setEnds('');
    const measure = () => {
      const { scrollLeft, clientWidth, scrollWidth } = element;
      const [before, after] = [scrollLeft, scrollWidth - clientWidth - scrollLeft];
      setEnds([before > 1 && 'more-before', after > 1 && 'more-after'].filter(Boolean).join(' '));
    };
    const observer = new ResizeObserver(measure);
    observer.observe(element);
    element.addEventListener('scroll', measure);
    return () => {
      observer.disconnect();
      element.removeEventListener('scroll', measure);
    };
  }, [tabCount]);
  return ends;
}

export function AllTabs({ workspace }: { workspace: Workspace }) {
  const tabs = workspace.tabs.value;
  return (
    <Menu id="all-tabs" icon="list" label={`All ${tabs.length} terminals`}>
      {tabs.map((tab) => (
        <MenuItem
          key={tab.key}
          icon={tab === workspace.active.value ? 'check' : tab.isCalling.value ? 'bell' : 'terminal'}
          onSelect={() => workspace.show(tab)}
        >
          <bdi>{workspace.labels.value.get(tab)}</bdi>
        </MenuItem>
      ))}
    </Menu>
  );
}
