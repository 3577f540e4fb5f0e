// The user's tabs, kept in step with the server, which other windows and devices also change.
import { batch, computed, signal } from '@preact/signals';
import type { Api } from '../../client/api.ts';
import type { Me, TerminalInfo } from '../../client/protocol.ts';
import type { TerminalState } from '../../client/terminal-connection.ts';
import { isNarrow, layout, perWindow } from '../preferences.ts';
import { Events } from '../session/events.ts';
import { noteRefused, type SignedIn } from '../session/session.ts';
import { reportTimeZone } from '../settings/time-zone.ts';
import { Tab } from '../terminal/tab.ts';
import { confirm } from '../ui/confirm.tsx';
import { ignoreRestOfDoubleClick } from '../ui/double-click.ts';
import { notifyError } from '../ui/notices.tsx';
import { ClosedTerminals } from './closed-terminals.ts';
import { announceEnd } from './command-notice.ts';
import { labelsOf } from './tab-labels.ts';

const JOBS_TIMEOUT_MS = 10_000;
/** The ids of the two terminals that are side by side. */
const savedPair = perWindow<(string | undefined)[]>('splitTerminals', []);

/** On a narrow screen the chat and the files each cover the terminal. */
export function uncoverTerminal(): void {
  if (isNarrow.value) layout.isChatOpen.value = layout.isFilesOpen.value = false;
}

export class Workspace {
  readonly api: Api;
  readonly events: Events;
  readonly tabs = signal<Tab[]>([]);
  readonly active = signal<Tab | undefined>(undefined);
  /** The left and the right terminal, of which one is active; or none. */
  readonly pair = signal<Tab[]>([]);
  readonly hasRoomForTwo = signal(false);
  readonly shown = computed(() => {
    const [pair, active] = [this.pair.value, this.active.value];
    return pair.length > 0 && this.hasRoomForTwo.value ? pair : active ? [active] : [];
  });
  readonly isLoaded = signal(false);
  /** Counts the times that the active terminal should take the focus. */
  readonly focusRequests = signal(0);
  readonly labels = computed(() =>
    labelsOf(this.tabs.value, this.events.terminals.value ?? [], this.me.sandbox?.workspace),
  );
  private readonly closed: ClosedTerminals;
  /** Closed before they had an id, and ended as soon as they get one. */
  private readonly closedEarly = new Set<Tab>();
  /** The user is being asked whether to close these. */
  private readonly inQuestion = new Set<Tab>();
  /** A new tab learns its id before the list has it, so only one that was listed can be missing. */
  private readonly listed = new WeakSet<Tab>();
  private unsavedMoves = 0;
  private savingOrder = Promise.resolve();
  private stopFollowing = () => {};

  constructor(private readonly session: SignedIn) {
    const { api, me, signal } = session;
    this.api = api;
    this.events = new Events(api, () => noteRefused(signal));
    this.closed = new ClosedTerminals(api, me, signal);
  }

  get me(): Me {
    return this.events.me.value ?? this.session.me;
  }

  start(): void {
    const { share } = this.me;
    if (share) return this.select(this.add('Shared terminal', share.terminalId));
    reportTimeZone(this.api);
    this.stopFollowing = this.events.terminals.subscribe((terminals) => terminals && this.follow(terminals));
    this.events.open();
  }

  dispose(): void {
    this.stopFollowing();
    this.events.close();
    for (const tab of [...this.tabs.value, ...this.closedEarly]) tab.dispose();
  }

  open(profile = this.me.profiles?.[0]?.name ?? ''): void {
    batch(() => this.select(this.add(profile)));
  }

  /** Puts a neighbouring tab beside the active one, or a new terminal if there is no other. */
  split(): void {
    const active = this.active.value;
    if (!active) return;
    batch(() => {
      const tabs = this.tabs.value;
      const at = tabs.indexOf(active);
      const other = tabs[at + 1] ?? tabs[at - 1] ?? this.add(this.me.profiles?.[0]?.name ?? '');
      this.pair.value = this.tabs.value.filter((tab) => tab === active || tab === other);
      this.select(other);
    });
  }

  unsplit(): void {
    this.pair.value = [];
    this.select(this.active.value);
  }

  /** Of two terminals side by side, a third takes the place of the active one. */
  select(tab: Tab | undefined, { focus = true } = {}): void {
    batch(() => {
      const pair = this.pair.value;
      if (tab && !pair.includes(tab)) this.pair.value = pair.map((side) => (side === this.active.value ? tab : side));
      this.active.value = tab;
      if (focus) this.focusRequests.value++;
    });
    this.rememberActive();
  }

  show(tab: Tab): void {
    uncoverTerminal();
    this.select(tab);
  }

  /** The tab that many places from the active one, going round. */
  neighbour(step: number): Tab | undefined {
    const tabs = this.tabs.value;
    return tabs.at((tabs.indexOf(this.active.value as Tab) + step) % tabs.length);
  }

  move(tab: Tab, to: Tab): void {
    const tabs = this.tabs.value;
    this.tabs.value = tabs.filter((other) => other !== tab).toSpliced(tabs.indexOf(to), 0, tab);
    this.unsavedMoves++;
    this.savingOrder = this.savingOrder.then(() => this.saveOrder());
  }

  async rename(tab: Tab, name: string | null): Promise<void> {
    tab.update(await this.api.request<TerminalInfo>('PATCH', `api/terminals/${tab.id}`, { body: { name } }));
  }

  async close(tab: Tab): Promise<void> {
    ignoreRestOfDoubleClick();
    if (this.inQuestion.has(tab)) return;
    this.inQuestion.add(tab);
    const mayClose = await this.mayClose(tab);
    this.inQuestion.delete(tab);
    if (!mayClose || !this.tabs.value.includes(tab)) return;
    this.remove(tab, { focus: true });
    if (tab.id || tab.view.connection.hasEnded) this.end(tab);
    else this.closedEarly.add(tab);
  }

  /** The event stream brings the result. */
  async askSandbox(action: 'keepalive' | 'stop' | 'rebuild'): Promise<void> {
    await this.api.request('POST', `api/sandbox/${action}`);
  }

  private async mayClose(tab: Tab): Promise<boolean> {
    const hasJobs = this.events.terminals.value?.some(({ id, leftJobs }) => id === tab.id && leftJobs);
    if (!tab.id || (tab.view.connection.hasEnded && !hasJobs)) return true;
    const ask = (text: string) => confirm({ title: 'Close this terminal?', text, action: 'Close terminal' });
    if (this.events.problem.value) {
      return ask('The server cannot be reached. Once it can, this ends whatever is running in the terminal.');
    }
    const signal = AbortSignal.timeout(JOBS_TIMEOUT_MS);
    return this.api.request<{ jobs: string[] }>('GET', `api/terminals/${tab.id}/jobs`, { signal }).then(
      ({ jobs }) => jobs.length === 0 || ask(`This ends what is running in it: ${jobs.join(', ')}.`),
      () => ask('The server did not say whether something is running in it.'),
    );
  }

  private end(tab: Tab): void {
    tab.dispose();
    this.closedEarly.delete(tab);
    if (tab.id) this.closed.add(tab.id);
  }

  private async saveOrder(): Promise<void> {
    const body = { ids: this.tabs.value.flatMap(({ id }) => id ?? []) };
    const failure = await this.api.request('PUT', 'api/terminals/order', { body }).catch((error: Error) => error);
    this.unsavedMoves--;
    if (!failure) return;
    notifyError(failure);
    this.sort(this.events.terminals.value ?? []);
  }

  private add(profile: string, terminalId?: string): Tab {
    const { api, me } = this;
    const onUnseenEnd = (tab: Tab, exitCode?: number) =>
      announceEnd(tab, this.labels.value.get(tab) ?? '', exitCode, () => this.show(tab));
    const tab = new Tab(
      { api, me, onUnseenEnd, onState: (...change) => this.noteState(...change) },
      profile,
      terminalId,
    );
    this.tabs.value = [...this.tabs.value, tab];
    return tab;
  }

  private remove(tab: Tab, options: { focus: boolean }): void {
    const at = this.tabs.value.indexOf(tab);
    const rest = this.tabs.value.toSpliced(at, 1);
    const pair = this.pair.value;
    const next = pair.find((side) => side !== tab) ?? rest[at] ?? rest.at(-1);
    batch(() => {
      this.tabs.value = rest;
      if (pair.includes(tab)) this.pair.value = [];
      this.select(tab === this.active.value ? next : this.active.value, options);
    });
  }

  private rememberActive(): void {
    if (this.me.share) return;
    layout.activeTerminal.value = this.active.value?.id ?? '';
    savedPair.value = this.pair.value.map(({ id }) => id);
  }

  private noteState(tab: Tab, state: TerminalState): void {
    if (state.name === 'failed' && state.code === 'UNAUTHORIZED') return void noteRefused(this.session.signal);
    if (state.name !== 'connected' && !tab.view.connection.hasEnded) return;
    this.rememberActive();
    // After the connection has finished with the frame that brought this.
    queueMicrotask(() => {
      if (this.closedEarly.has(tab)) this.end(tab);
      if (!this.listed.has(tab)) batch(() => this.merge(this.events.terminals.value ?? []));
    });
  }

  private follow(terminals: TerminalInfo[]): void {
    const [activeId, pairIds] = [layout.activeTerminal.value, savedPair.value];
    batch(() => {
      this.merge(terminals);
      for (const info of terminals) this.tabs.value.find(({ id }) => id === info.id)?.update(info);
      this.sort(terminals);
      if (this.isLoaded.value) return;
      this.isLoaded.value = true;
      const tabs = this.tabs.value;
      const focus = !(layout.isChatOpen.value && layout.isChatFocused.value);
      const pair = pairIds.flatMap((id) => tabs.find((tab) => tab.id === id) ?? []);
      if (pair.length === 2 && pairIds.includes(activeId)) this.pair.value = pair;
      // The window that signed in opens the first terminal.
      if (tabs.length === 0 && !this.session.isFromElsewhere) this.open();
      else this.select(tabs.find(({ id }) => id === activeId) ?? tabs[0], { focus });
    });
  }

  /** Removes the tabs of terminals that are gone, and adds tabs for those opened elsewhere. */
  private merge(terminals: TerminalInfo[]): void {
    for (const tab of this.tabs.value) {
      if (terminals.some(({ id }) => id === tab.id)) this.listed.add(tab);
      else if (this.listed.has(tab)) {
        this.remove(tab, { focus: tab.element.contains(document.activeElement) });
        tab.dispose();
      }
    }
    const known = [...this.tabs.value, ...this.closedEarly];
    // An unknown terminal may be the one that a new tab is waiting for.
    if (known.some((tab) => !tab.id && !tab.view.connection.hasEnded)) return;
    for (const info of terminals) {
      // One that is starting may be a tab's that has just failed, and is about to leave the list.
      const isUnsettled = this.isLoaded.value && info.state === 'starting';
      if (isUnsettled || this.closed.has(info.id) || known.some(({ id }) => id === info.id)) continue;
      const tab = this.add(info.profile, info.id);
      this.listed.add(tab);
      tab.update(info);
    }
    this.active.value ??= this.tabs.value[0];
  }

  /** Puts the listed tabs in the server's order. The others keep their places. */
  private sort(terminals: TerminalInfo[]): void {
    // A list from before the user's latest move would undo it.
    if (this.unsavedMoves > 0) return;
    const tabs = this.tabs.value;
    const inOrder = terminals.flatMap((info) => tabs.find(({ id }) => id === info.id) ?? []);
    const isListed = new Set(inOrder);
    this.tabs.value = tabs.map((tab) => (isListed.has(tab) && inOrder.shift()) || tab);
  }
}
