// The line between two panes, which sizes the one to its right.
import type { Signal } from '@preact/signals';

const WIDTH = { min: 25, max: 75, step: 2 };

/** `width` is in percent of the parent. */
export function Divider({ label, width, hidden }: { label: string; width: Signal<number>; hidden?: boolean }) {
  const setWidth = (percent: number) => {
    width.value = Math.min(Math.max(percent, WIDTH.min), WIDTH.max);
  };
  return (
    <hr
      class="divider"
      hidden={hidden}
      tabIndex={0}
      aria-label={label}
      aria-orientation="vertical"
      aria-valuemin={WIDTH.min}
      aria-valuemax={WIDTH.max}
      aria-valuenow={Math.round(width.value)}
      onPointerDown={(event) => {
        event.preventDefault();
        event.currentTarget.setPointerCapture(event.pointerId);
      }}
      onPointerMove={({ currentTarget, pointerId, clientX }) => {
        const area = currentTarget.hasPointerCapture(pointerId) && currentTarget.parentElement?.getBoundingClientRect();
        if (area) setWidth((100 * (area.right - clientX)) / area.width);
      }}
      onKeyDown={({ key }) => setWidth(width.value + ({ ArrowLeft: WIDTH.step, ArrowRight: -WIDTH.step }[key] ?? 0))}
    />
  );
}
