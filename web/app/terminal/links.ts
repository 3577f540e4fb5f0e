// Opening addresses in a terminal's output. xterm.js offers only http and https ones.
import { WebLinksAddon } from '@xterm/addon-web-links';
import type { Terminal } from '@xterm/xterm';
import { isApple } from '../../client/platform.ts';
import { isTouch } from '../preferences.ts';
import { openLink } from '../previews/open.ts';
import { confirm } from '../ui/confirm.tsx';

/** A plain click is for selecting, or for the program. */
const isMeant = (event: MouseEvent) => isTouch.value || (isApple ? event.metaKey : event.ctrlKey);

export function handleLinks(xterm: Terminal): void {
  const hints = {
    hover: (_: MouseEvent, url: string) =>
      xterm.element?.setAttribute('title', `${isApple ? 'Cmd' : 'Ctrl'}+click to open ${url}`),
    leave: () => xterm.element?.removeAttribute('title'),
  };
  xterm.loadAddon(new WebLinksAddon((event, url) => isMeant(event) && openLink(url), hints));
  xterm.options.linkHandler = {
    ...hints,
    // The text of an OSC 8 link can say anything, so its target is shown first.
    async activate(event, url) {
      if (isMeant(event) && (await confirm({ title: 'Open this link?', text: url, action: 'Open' }))) openLink(url);
    },
  };
}
