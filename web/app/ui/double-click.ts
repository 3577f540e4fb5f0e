// For a click that removes what was clicked: the second half of a double-click would land on whatever takes its place.

export function ignoreRestOfDoubleClick(): void {
  const gesture = new AbortController();
  const onEvent = (event: MouseEvent) => {
    if (event.detail < 2) return gesture.abort();
    event.preventDefault();
    event.stopPropagation();
  };
  for (const type of ['mousedown', 'click', 'auxclick', 'dblclick'] as const) {
    addEventListener(type, onEvent, { capture: true, signal: gesture.signal });
  }
}
