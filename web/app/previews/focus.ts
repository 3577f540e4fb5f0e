// A page in a frame can take the focus by itself, and with it what is being typed for a terminal.
import { isTouch } from '../preferences.ts';

/** How long a browser says that the user has just acted, after a key here or a click in the frame alike. */
const ACTIVATION_MS = 5000;

/** Gives a text field its focus back, unless the user seems to have moved it. Returns the way to stop. */
export function keepFocusFrom(frame: HTMLIFrameElement): () => void {
  const listening = new AbortController();
  const options = { capture: true, signal: listening.signal };
  let isPointedAt = false;
  let typedAt = Number.NEGATIVE_INFINITY;

  function onKey({ key, target }: KeyboardEvent): void {
    const movesFocus = key === 'Tab' && !(target as Element).closest('.xterm');
    typedAt = movesFocus ? Number.NEGATIVE_INFINITY : performance.now();
  }
  function onPointer({ target }: Event): void {
    isPointedAt = target === frame;
  }
  // A page is not told of a click in another site's frame, and not always of the pointer's arrival there.
  const isMeant = () =>
    isPointedAt || (navigator.userActivation.isActive && performance.now() - typedAt > ACTIVATION_MS);
  function onBlur({ target }: Event): void {
    if (!(target instanceof HTMLTextAreaElement) || isTouch.value) return;
    setTimeout(() => document.activeElement === frame && !isMeant() && target.focus());
  }

  addEventListener('keydown', onKey, options);
  addEventListener('pointerover', onPointer, options);
  addEventListener('blur', onBlur, options);
  return () => listening.abort();
}
