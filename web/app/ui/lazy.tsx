// Loads a part of the page when it is first used.
import { signal } from '@preact/signals';
import type { FunctionComponent, VNode } from 'preact';
import { useLayoutEffect } from 'preact/hooks';
import { notify } from './notices.tsx';

/** A browser may remember that a module failed, and an upgraded server has other files; a reload mends both. */
export function reportUnloaded(): void {
  notify('This part of the page could not be loaded.', { label: 'Reload', run: () => location.reload() });
}

export function lazy<Props extends { onClose(): void }>(
  load: () => Promise<FunctionComponent<Props>>,
  meanwhile?: VNode,
) {
  const loaded = signal<FunctionComponent<Props> | undefined>(undefined);
  return (props: Props) => {
    useLayoutEffect(() => {
      load().then(
        (component) => {
          loaded.value = component;
        },
        () => {
          reportUnloaded();
          props.onClose();
        },
      );
    }, []);
    const Component = loaded.value;
    return Component ? <Component {...props} /> : meanwhile;
  };
}
