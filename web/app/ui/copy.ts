// Puts text on the clipboard.

/** For a click or a key press. Unlike navigator.clipboard, this works on a page served without TLS. */
export function copyOnGesture(text: string): void {
  const fill = (event: ClipboardEvent) => {
    event.preventDefault();
    event.stopPropagation();
    event.clipboardData?.setData('text/plain', text);
  };
  addEventListener('copy', fill, true);
  document.execCommand('copy');
  removeEventListener('copy', fill, true);
}
