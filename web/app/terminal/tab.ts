// One tab: a terminal's view, and what the tab strip and the status bar say of it.
import { computed, effect, signal } from '@preact/signals';
import type { Api } from '../../client/api.ts';
import { CHAT_PROFILE_PREFIX, CLAUDE_LOGIN_PROFILE } from '../../client/chat-protocol.ts';
import { CommandTimer } from '../../client/command-timer.ts';
import { FOLDER_PROFILE_PREFIX, type Me, type RecordingNotice, type TerminalInfo } from '../../client/protocol.ts';
import type { TerminalState } from '../../client/terminal-connection.ts';
import { TerminalView } from '../../client/terminal-view.ts';
import { predictiveEcho, theme } from '../preferences.ts';
import { copyOnGesture } from '../ui/copy.ts';
import { notify, notifyError } from '../ui/notices.tsx';
import { accelerate, chosenOptions, decelerate, fixedOptions, THEMES } from './appearance.ts';
import { applyLatches } from './latch.ts';
import { handleLinks } from './links.ts';

/** A program redraws when it loses the focus, and that is no news. */
const SETTLE_MS = 400;
const MAX_TITLE_CHARS = 200;

function profileLabel(profile: string): string {
  if (profile === CLAUDE_LOGIN_PROFILE) return 'Claude sign-in';
  if (profile.startsWith(FOLDER_PROFILE_PREFIX)) return profile.slice(FOLDER_PROFILE_PREFIX.length);
  return profile.startsWith(CHAT_PROFILE_PREFIX) ? 'Claude chat' : profile;
}

interface TabContext {
  api: Api;
  me: Me;
  onState(tab: Tab, state: TerminalState): void;
  /** A long command has ended while nobody was looking. */
  onUnseenEnd(tab: Tab, exitCode?: number): void;
}

let nextKey = 0;

export class Tab {
  readonly key = `tab-${nextKey++}`;
  /** xterm.js lives in here, whether or not it is on show. */
  readonly element = Object.assign(document.createElement('div'), { className: 'terminal-frame' });
  readonly view: TerminalView;
  readonly state = signal<TerminalState>({ name: 'connecting' });
  readonly hasEnded = computed(() => this.state.value.name === 'exited' || this.state.value.name === 'failed');
  readonly name = signal<string | null>(null);
  readonly title = signal('');
  readonly mark = signal<'output' | 'bell' | 'done' | undefined>(undefined);
  readonly isCalling = computed(() => this.mark.value === 'bell' || this.mark.value === 'done');
  readonly viewers = signal<TerminalInfo['viewers']>([]);
  readonly recording = signal<RecordingNotice | undefined>(undefined);
  readonly size = signal('');
  readonly isSearching = signal(false);
  readonly label = computed(() => this.name.value ?? (this.title.value || profileLabel(this.profile)));
  /** Whether it is on show in the page, which may itself be hidden. */
  isInSight = false;
  private hiddenSince = 0;
  private readonly timer = new CommandTimer((exitCode) => {
    if (!this.isInSight || document.hidden) this.context.onUnseenEnd(this, exitCode);
  });
  private readonly lifetime = new AbortController();
  private readonly stopStyling: () => void;

  constructor(
    private readonly context: TabContext,
    readonly profile: string,
    terminalId?: string,
  ) {
    this.view = new TerminalView(this.element, {
      api: context.api,
      profile,
      terminalId,
      xterm: { ...fixedOptions(), ...chosenOptions(), scrollback: context.me.scrollback },
      mapInput: applyLatches,
      // A guest has to type to take the size.
      isInUse: () => document.hasFocus() && !context.me.share,
      onState: (state) => this.enter(state),
      onOutput: () => this.noteOutput(),
      onMark: (mark) => this.timer.noteMark(mark),
      onRepaint: (isDone) => this.timer.noteRepaint(this.view.xterm, isDone),
      onWarning: (message, code) => {
        const isInStatusBar = code === 'SANDBOX_UNAVAILABLE' && context.me.sandbox?.isolated;
        if (!isInStatusBar) notify(message);
      },
      onRecording: (notice) => {
        this.recording.value = notice;
      },
      onCopy: copyForProgram,
      onInputLost: handBack,
    });
    const { xterm, connection } = this.view;
    handleLinks(xterm);
    xterm.onTitleChange((title) => {
      this.title.value = title.trim().slice(0, MAX_TITLE_CHARS);
    });
    xterm.onResize(({ cols, rows }) => {
      this.size.value = `${cols}×${rows}`;
    });
    xterm.onBell(() => {
      if (!this.isInSight || document.hidden) this.mark.value = 'bell';
    });
    xterm.onData((data) => data === '\r' && connection.hasEnded && this.startAgain());
    const warnOfLoss = (event: Event) => connection.hasUnconfirmedInput && event.preventDefault();
    addEventListener('beforeunload', warnOfLoss, { signal: this.lifetime.signal });
    this.stopStyling = effect(() => {
      const { foreground, background } = THEMES[theme.value];
      xterm.options = chosenOptions();
      connection.setColors({ foreground, background });
      this.view.setPredictiveEcho(predictiveEcho.value);
      this.view.fit();
    });
  }

  get id(): string | undefined {
    return this.view.connection.terminalId;
  }

  get me(): Me {
    return this.context.me;
  }

  setShown(isShown: boolean, isCovered: boolean): void {
    if (this.isInSight) this.hiddenSince = Date.now();
    this.isInSight = isShown && !isCovered;
    if (this.isInSight) this.mark.value = undefined;
    if (!isShown) return;
    accelerate(this.view);
    this.view.fit();
  }

  focus(): void {
    this.view.xterm.focus();
  }

  /** Takes what the server's list says. */
  update({ name, viewers, state }: TerminalInfo): void {
    this.name.value = name;
    this.viewers.value = viewers;
    // It was started again from another window.
    if (state === 'running' && this.state.value.name === 'exited') this.view.connection.connect();
  }

  /** A guest cannot start it, but can look whether its owner has. */
  startAgain(): void {
    const { connection } = this.view;
    if (connection.state.name === 'exited' && !this.context.me.share) connection.restart().catch(notifyError);
    else connection.connect();
    this.focus();
  }

  dispose(): void {
    this.mark.value = undefined;
    this.lifetime.abort();
    this.stopStyling();
    decelerate(this.view);
    this.view.dispose();
  }

  private enter(state: TerminalState): void {
    this.state.value = state;
    if (state.name === 'exited') {
      this.title.value = '';
      this.timer.reset();
    }
    this.context.onState(this, state);
  }

  private noteOutput(): void {
    if (!this.isInSight && Date.now() - this.hiddenSince > SETTLE_MS) this.mark.value ??= 'output';
  }
}

function handBack(text: string, why: string): void {
  const copy = { label: 'Copy it', run: () => copyOnGesture(text) };
  notify(`Some of what you typed was not sent. ${why}`, copy, { isKept: true });
}

/** Safari allows no copy without a gesture, and no browser does without TLS. */
async function copyForProgram(text: string): Promise<void> {
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    notify('A program wants to put text on your clipboard.', { label: 'Copy', run: () => copyOnGesture(text) });
  }
}
