// The user's tabs and sandbox, kept in step with the server, which other windows and devices also change.
import { batch, signal } from '@preact/signals';
import type { Api } from '../../client/api.ts';
import type { Me, SandboxInfo, SandtermError, TerminalInfo } from '../../client/protocol.ts';
import type { TerminalState } from '../../client/terminal-connection.ts';
import { layout } from '../preferences.ts';
import { noteRefused } from '../session/session.ts';
import { Tab } from '../terminal/tab.ts';
import { confirm } from '../ui/confirm.tsx';
import { notifyError } from '../ui/notices.tsx';

const POLL_EVERY_MS = 3000;
/** Often enough to mark the window's title before the sandbox stops for idleness. */
const POLL_HIDDEN_EVERY_MS = 60_000;
const POLL_TIMEOUT_MS = 10_000;

export class Workspace {
  readonly tabs = signal<Tab[]>([]);
  readonly active = signal<Tab | undefined>(undefined);
  readonly sandbox = signal<SandboxInfo | undefined>(undefined);
  readonly isLoaded = signal(false);
  /** Counts the times that the active terminal should take the focus. */
  readonly focusRequests = signal(0);
  /** Closed here, and perhaps still on the server. */
  private readonly closing = new Set<Tab>();
  /** A list that was asked for before the latest change here is out of date. */
  private changes = 0;
  private timer?: ReturnType<typeof setTimeout>;
  private readonly lifetime = new AbortController();

  constructor(
    readonly api: Api,
    readonly me: Me,
  ) {}

  start(): void {
    const { share } = this.me;
    if (share) return this.select(this.add('Shared terminal', share.terminalId));
    const poll = () => {
      clearTimeout(this.timer);
      this.timer = setTimeout(poll, document.hidden ? POLL_HIDDEN_EVERY_MS : POLL_EVERY_MS);
      void this.refresh();
    };
    document.addEventListener('visibilitychange', poll, { signal: this.lifetime.signal });
    poll();
  }

  dispose(): void {
    this.changes++;
    this.lifetime.abort();
    clearTimeout(this.timer);
    for (const tab of [...this.tabs.value, ...this.closing]) tab.dispose();
  }

  open(profile = this.me.profiles?.[0]?.name ?? ''): void {
    batch(() => this.select(this.add(profile)));
  }

  select(tab: Tab | undefined, { focus = true } = {}): void {
    batch(() => {
      this.active.value = tab;
      if (focus) this.focusRequests.value++;
    });
    this.remember();
  }

  /** The tab that many places from the active one, going round. */
  neighbour(step: number): Tab | undefined {
    const tabs = this.tabs.value;
    return tabs.at((tabs.indexOf(this.active.value as Tab) + step) % tabs.length);
  }

  move(tab: Tab, to: Tab): void {
    const tabs = this.tabs.value;
    this.tabs.value = tabs.filter((other) => other !== tab).toSpliced(tabs.indexOf(to), 0, tab);
    this.remember();
  }

  async rename(tab: Tab, name: string | null): Promise<void> {
    tab.update(await this.api.request<TerminalInfo>('PATCH', `api/terminals/${tab.id}`, { body: { name } }));
    this.changes++;
  }

  async close(tab: Tab): Promise<void> {
    if (!(await this.mayClose(tab)) || !this.tabs.value.includes(tab)) return;
    this.closing.add(tab);
    this.remove(tab, { focus: true });
    // One that is still starting is ended as soon as it has an id.
    if (tab.id || tab.view.connection.hasEnded) await this.end(tab);
  }

  async askSandbox(action: 'keepalive' | 'stop'): Promise<void> {
    this.sandbox.value = await this.api.request<SandboxInfo>('POST', `api/sandbox/${action}`);
    this.changes++;
  }

  private async mayClose(tab: Tab): Promise<boolean> {
    if (!tab.id || tab.view.connection.hasEnded) return true;
    const signal = AbortSignal.timeout(POLL_TIMEOUT_MS);
    const text = await this.api.request<{ jobs: string[] }>('GET', `api/terminals/${tab.id}/jobs`, { signal }).then(
      ({ jobs }) => jobs.length > 0 && `This ends what is running in it: ${jobs.join(', ')}.`,
      () => 'The server did not say whether something is running in it.',
    );
    return !text || confirm({ title: 'Close this terminal?', text, action: 'Close terminal' });
  }

  private async end(tab: Tab): Promise<void> {
    tab.dispose();
    if (tab.id) {
      const ending = this.api.request('DELETE', `api/terminals/${tab.id}`);
      await ending.catch((error) => error.code === 'TERMINAL_NOT_FOUND' || notifyError(error));
    }
    this.closing.delete(tab);
    this.changes++;
  }

  private add(profile: string, terminalId?: string): Tab {
    const { api, me } = this;
    const tab = new Tab({ api, me, onState: (...change) => this.noteState(...change) }, profile, terminalId);
    this.tabs.value = [...this.tabs.value, tab];
    return tab;
  }

  private remove(tab: Tab, options: { focus: boolean }): void {
    const at = this.tabs.value.indexOf(tab);
    const rest = this.tabs.value.toSpliced(at, 1);
    batch(() => {
      this.tabs.value = rest;
      this.select(tab === this.active.value ? (rest[at] ?? rest.at(-1)) : this.active.value, options);
    });
  }

  private remember(): void {
    if (this.me.share) return;
    layout.tabOrder.value = this.tabs.value.flatMap(({ id }) => id ?? []);
    layout.activeTerminal.value = this.active.value?.id ?? '';
  }

  private noteState(tab: Tab, state: TerminalState): void {
    if (state.name === 'failed' && state.code === 'UNAUTHORIZED') return void noteRefused(this.me);
    if (state.name !== 'connected' && !tab.view.connection.hasEnded) return;
    if (this.closing.has(tab)) return queueMicrotask(() => this.end(tab));
    this.remember();
    // Once, after the many tabs that a reload or a restart brings back together.
    const change = ++this.changes;
    setTimeout(() => change === this.changes && !this.me.share && this.refresh(), 100);
  }

  private async refresh(): Promise<void> {
    const { changes } = this;
    const signal = AbortSignal.timeout(POLL_TIMEOUT_MS);
    const answers = await Promise.all([
      this.api.request<{ terminals: TerminalInfo[] }>('GET', 'api/terminals', { signal }),
      this.api.request<SandboxInfo>('GET', 'api/sandbox', { signal }),
    ]).catch((error: SandtermError<string>) => {
      // Any other failure shows in the terminals, which say that they are reconnecting.
      if (error.code === 'UNAUTHORIZED' && changes === this.changes) void noteRefused(this.me);
    });
    if (!answers || changes !== this.changes) return;
    this.changes++;
    batch(() => {
      this.sandbox.value = answers[1];
      if (this.isLoaded.value) this.merge(answers[0].terminals);
      else this.restore(answers[0].terminals);
    });
  }

  private restore(terminals: TerminalInfo[]): void {
    const [order, activeId] = [layout.tabOrder.value, layout.activeTerminal.value];
    const place = ({ id, createdAt }: TerminalInfo) => (order.includes(id) ? order.indexOf(id) : createdAt);
    this.isLoaded.value = true;
    this.merge(terminals.toSorted((a, b) => place(a) - place(b)));
    const tabs = this.tabs.value;
    const focus = !(layout.isChatOpen.value && layout.isChatFocused.value);
    if (tabs.length === 0) this.open();
    else this.select(tabs.find(({ id }) => id === activeId) ?? tabs[0], { focus });
  }

  private merge(terminals: TerminalInfo[]): void {
    for (const tab of this.tabs.value) {
      if (!tab.id || terminals.some(({ id }) => id === tab.id)) continue;
      this.remove(tab, { focus: tab.element.contains(document.activeElement) });
      tab.dispose();
    }
    const known = [...this.tabs.value, ...this.closing];
    // An unknown terminal may be the one that a new tab is waiting for.
    const isWaiting = known.some((tab) => !tab.id && !tab.view.connection.hasEnded);
    for (const info of terminals) {
      const tab = known.find(({ id }) => id === info.id) ?? (isWaiting ? undefined : this.add(info.profile, info.id));
      if (tab && !this.closing.has(tab)) tab.update(info);
    }
    this.active.value ??= this.tabs.value[0];
  }
}
