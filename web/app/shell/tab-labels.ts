// Labels that tell tabs apart.
import type { TerminalInfo } from '../../client/protocol.ts';
import type { Tab } from '../terminal/tab.ts';

/** Many shells set `user@host: folder`, of which a narrow tab shows only the part that all share. */
const PROMPT_TITLE = /^[^@]*@[^\s:]+:/;

function labelOf(tab: Tab, foreground: TerminalInfo['foreground'], workspace?: string): string {
  const title = tab.title.value;
  if (tab.name.value || !foreground || (title && !PROMPT_TITLE.test(title))) return tab.label.value;
  const folder = foreground.folder === workspace ? '' : foreground.folder.split('/').at(-1) || foreground.folder;
  return [foreground.program, folder].filter(Boolean).join(' · ') || (title ? tab.profile : tab.label.value);
}

/** The name, else the program's title, else the job and the folder, else the profile. Twins are numbered by age. */
export function labelsOf(tabs: Tab[], terminals: TerminalInfo[], workspace?: string): Map<Tab, string> {
  const infoOf = (tab: Tab) => terminals.find(({ id }) => id === tab.id);
  const age = (tab: Tab) => infoOf(tab)?.createdAt ?? Number.MAX_SAFE_INTEGER;
  const labels = new Map<Tab, string>();
  const taken = new Set<string>();
  for (const tab of tabs.toSorted((a, b) => age(a) - age(b))) {
    const base = labelOf(tab, infoOf(tab)?.foreground, workspace);
    let label = base;
    for (let number = 2; taken.has(label); number++) label = `${base} ${number}`;
    taken.add(label);
    labels.set(tab, label);
  }
  return labels;
}
