// One user of the soak: terminals, a chat and uploads, with all that the server told them.
import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import WebSocket from 'ws';
import type { TestServer } from '../../test/support/server.ts';
import { Talker } from './talker.ts';
import { type TerminalKind, Typist } from './typist.ts';

/** `ended` is a program or a run that ended with a cause, and `unexplained` one that ended without. */
export type Notice = { kind: 'told' | 'ended' | 'unexplained'; text: string; isPlain?: boolean };
export interface Habits {
  terminals: TerminalKind[];
  /** True unless it says otherwise. */
  hasChat?: boolean;
  /** The mean pause between two lines of a terminal. Messages and uploads are rarer. */
  pauseMs: number;
  random(): number;
}

/** An idle connection would be counted as a leaked descriptor. */
export const NO_KEEP_ALIVE = { connection: 'close' };
const UPLOAD_BYTES = 20_000;
const PAUSES_PER_MESSAGE = 3;
/** A chat stays this busy however slowly its user types. */
const LONGEST_MESSAGE_PAUSE_MS = 9000;
const PAUSES_PER_UPLOAD = 10;

export class User {
  readonly notices: Notice[] = [];
  readonly typists: Typist[];
  readonly talker?: Talker;
  readonly uploads = new Map<string, string>();
  readonly random: () => number;
  private readonly stopping = new AbortController();
  private uploading?: Promise<void>;

  constructor(
    readonly server: TestServer,
    readonly id: string,
    readonly token: string,
    private readonly habits: Habits,
  ) {
    this.random = habits.random;
    this.typists = habits.terminals.map((kind, index) => new Typist(this, `lines-${index}`, kind, habits.pauseMs));
    const messagePauseMs = Math.min(habits.pauseMs * PAUSES_PER_MESSAGE, LONGEST_MESSAGE_PAUSE_MS);
    if (habits.hasChat !== false) this.talker = new Talker(this, messagePauseMs);
  }

  get sockets(): WebSocket[] {
    const sockets = this.actors.map(({ socket }) => socket);
    return sockets.filter((socket) => socket?.readyState === WebSocket.OPEN);
  }

  note(kind: Notice['kind'], text: string, isPlain?: boolean): void {
    this.notices.push({ kind, text, isPlain });
  }

  /** Undefined if the server is away. */
  async api(route: string, body?: unknown) {
    const answer = await this.server
      .api(route, { token: this.token, body, headers: NO_KEEP_ALIVE })
      .catch(() => undefined);
    if (answer?.status >= 400) this.note('told', answer.body.message);
    return answer;
  }

  openTerminal(query: Record<string, string>, isPlain = false): WebSocket {
    const search = new URLSearchParams({ token: this.token, cols: '120', rows: '40', shows: 'recording', ...query });
    const url = `ws://127.0.0.1:${this.server.port}/ws?${search}`;
    return new WebSocket(url, isPlain ? [] : ['sandterm.v1']).on('error', () => {});
  }

  start(): void {
    for (const actor of this.actors) actor.start();
    this.uploading = this.upload();
  }

  async stop(): Promise<void> {
    this.stopping.abort();
    await Promise.all([...this.actors.map((actor) => actor.stop()), this.uploading]);
  }

  /** Compares the sandbox's files with what was acknowledged. */
  async auditFiles() {
    const read = async (path: string) => (await this.api(`GET /api/files/content?path=${path}`))?.body;
    const found = { linesLost: 0, linesDoubled: 0, uploadsLost: 0 };
    for (const { file, confirmed } of this.typists) {
      const lines = `${await read(file)}`.trim().split('\n').map(Number);
      found.linesLost += confirmed.filter((line) => !lines.includes(line)).length;
      found.linesDoubled += lines.length - new Set(lines).size;
    }
    for (const [path, content] of this.uploads) {
      if ((await read(path)) !== JSON.stringify(content)) found.uploadsLost++;
    }
    return found;
  }

  private get actors() {
    return this.talker ? [...this.typists, this.talker] : this.typists;
  }

  private async upload(): Promise<void> {
    const { signal } = this.stopping;
    for (let count = 0; !signal.aborted; count++) {
      const [path, content] = [`upload-${count}`, randomBytes(UPLOAD_BYTES / 2).toString('hex')];
      const answer = await this.api(`PUT /api/files/content?path=${path}`, content);
      if (answer?.status === 201) this.uploads.set(path, content);
      await sleep(this.habits.pauseMs * PAUSES_PER_UPLOAD * 2 * this.random(), null, { signal }).catch(() => {});
    }
  }
}
