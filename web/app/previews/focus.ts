// A page in a frame can take the focus by itself, and with it what is being typed for a terminal.
import { isTouch } from '../preferences.ts';

/** Gives the focus back unless the pointer or Tab took it there. Returns the way to stop. */
export function keepFocusFrom(frame: HTMLIFrameElement): () => void {
  const listening = new AbortController();
  const options = { capture: true, signal: listening.signal };
  let isInvited = false;
  const invite = (is: boolean) => {
    isInvited = is;
  };
  const onBlur = ({ target }: Event) => {
    if (!(target instanceof HTMLElement) || isInvited || isTouch.value) return;
    setTimeout(() => document.activeElement === frame && !isInvited && target.focus());
  };
  addEventListener(
    'keydown',
    ({ key, target }) => invite(key === 'Tab' && !(target as Element).closest('.xterm')),
    options,
  );
  addEventListener('pointerover', ({ target }) => invite(target === frame), options);
  addEventListener('blur', onBlur, options);
  return () => listening.abort();
}
