// Keeps the page inside what is visible. On iOS the soft keyboard covers the window without resizing it.
export function followViewport(): void {
  const viewport = window.visualViewport;
  if (!viewport) return;
  const { style } = document.documentElement;
  const follow = () => {
    // A pinch shrinks the viewport too, and should only magnify.
    const isCovered = viewport.scale < 1.01 && viewport.height < innerHeight - 1;
    style.setProperty('--visible-height', isCovered ? `${viewport.height}px` : '100%');
    style.setProperty('--visible-top', isCovered ? `${viewport.offsetTop}px` : '0');
  };
  for (const event of ['resize', 'scroll']) viewport.addEventListener(event, follow);
}
