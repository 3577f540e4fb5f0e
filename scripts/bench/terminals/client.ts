// A browser tab without the drawing: one socket into the page's emulator. Every wait is for what the screen shows.
import type { Socket } from 'node:net';
import WebSocket from 'ws';
import { createTerminal } from '../../../server/terminal/screen/create-terminal.ts';
import { type Contender, PROTOCOLS, SIZE } from './protocols.ts';

export const SCROLLBACK = 2000;
/** With the command's number in it, so that no earlier prompt is taken for the one awaited. */
export const PS1 = '[\\#]$ ';
const WAIT_MS = 60_000;

export class TooSlow extends Error {}

export class Client {
  readonly terminal = createTerminal(SIZE, SCROLLBACK);
  readonly socket: WebSocket;
  /** Resolves with the milliseconds from dialling to the prompt. */
  readonly ready: Promise<number>;
  terminalId?: string;
  /** The number in the prompt that shows, or is awaited. */
  command: number;
  /** The payload of every frame. */
  receivedBytes = 0;
  private check = () => {};
  private onClose = (_reason: string) => {};

  constructor(
    readonly contender: Contender,
    url: string,
    { command = 1, link }: { command?: number; link?: () => Socket } = {},
  ) {
    this.command = command;
    const { subprotocol, join } = PROTOCOLS[contender];
    this.terminal.onWriteParsed(() => this.check());
    this.ready = this.until(() => this.showsPrompt);
    this.socket = new WebSocket(url, subprotocol, link && { createConnection: link });
    this.socket.on('error', (error) => this.onClose(error.message));
    this.socket.on('close', (code, reason) => this.onClose(`${code} ${reason}`));
    this.socket.on('message', (data: Buffer) => {
      this.receivedBytes += data.length;
    });
    join(this.socket, this.terminal, (terminalId) => {
      this.terminalId = terminalId;
    });
  }

  get showsPrompt(): boolean {
    const { baseY, cursorY } = this.terminal.buffer.active;
    return this.line(baseY + cursorY).includes(`[${this.command}]$ `);
  }

  get hasFullScrollback(): boolean {
    return this.terminal.buffer.active.baseY === SCROLLBACK;
  }

  /** The scrollback and the screen, above the prompt. */
  get text(): string {
    return Array.from({ length: this.terminal.buffer.active.length - 1 }, (_, y) => this.line(y)).join('\n');
  }

  /** The milliseconds from now until it holds. */
  until(holds: () => boolean, withinMs = WAIT_MS): Promise<number> {
    return new Promise((resolve, reject) => {
      const timer = setTimeout(
        () => reject(new TooSlow(`${this.contender} took over ${withinMs} ms. ${this.whereabouts}`)),
        withinMs,
      );
      const startedAt = performance.now();
      const forget = () => {
        clearTimeout(timer);
        this.check = this.onClose = () => {};
      };
      this.onClose = (reason) => {
        forget();
        reject(new Error(`The socket of ${this.contender} closed: ${reason}`));
      };
      this.check = () => {
        if (!holds()) return;
        resolve(performance.now() - startedAt);
        forget();
      };
      this.check();
    });
  }

  /** The milliseconds from typing until `holds`, which must not hold yet. */
  type(keys: string, holds: () => boolean, withinMs?: number): Promise<number> {
    const waiting = this.until(holds, withinMs);
    this.terminal.input(keys);
    return waiting;
  }

  /** Starts a command, and does not wait for it. */
  begin(command: string): void {
    this.command++;
    this.terminal.input(`${command}\r`);
  }

  run(command: string): Promise<number> {
    this.command++;
    return this.type(`${command}\r`, () => this.showsPrompt);
  }

  interrupt(withinMs?: number): Promise<number> {
    return this.type('\x03', () => this.showsPrompt, withinMs);
  }

  close(): void {
    this.socket.removeAllListeners('message').terminate();
  }

  private get whereabouts(): string {
    const { baseY, cursorX, cursorY } = this.terminal.buffer.active;
    const lines = JSON.stringify([-1, 0].map((above) => this.line(baseY + cursorY + above)));
    return `At command ${this.command}, the cursor is in column ${cursorX} after ${lines}.`;
  }

  private line(y: number): string {
    return this.terminal.buffer.active.getLine(y)?.translateToString(true) ?? '';
  }
}
