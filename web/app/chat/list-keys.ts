// Up and Down move between the elements marked `data-item`.
export function moveWithArrows(event: KeyboardEvent): void {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step || event.isComposing) return;
  const items = [...(event.currentTarget as Element).querySelectorAll<HTMLElement>('[data-item]')];
  const at = items.findIndex((item) => (item.closest('li') ?? item).contains(document.activeElement));
  items[at + step]?.focus();
  event.preventDefault();
}
