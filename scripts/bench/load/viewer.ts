// A client of sandterm.v1 with no emulator, so that making a load takes little from the cores that are measured.
import { EventEmitter, once } from 'node:events';
import WebSocket from 'ws';
import { TERMINAL_SUBPROTOCOL } from '../../../server/protocol/constants.ts';

const TAIL_CHARS = 100;

export class Viewer {
  readonly socket: WebSocket;
  terminalId = '';
  receivedBytes = 0;
  /** The server's last complaint. */
  private problem = '';
  private readonly events = new EventEmitter();

  constructor(url: string) {
    this.socket = new WebSocket(url, TERMINAL_SUBPROTOCOL);
    this.socket.on('error', (error) => {
      this.problem = error.message;
    });
    this.socket.on('close', (code, reason) => this.events.emit('close', `${code} ${reason}`));
    this.socket.on('message', (data: Buffer, isBinary) => {
      if (isBinary) {
        this.receivedBytes += data.length;
        this.socket.send(JSON.stringify({ type: 'ack', bytes: this.receivedBytes }));
        return this.events.emit('output', data);
      }
      const frame = JSON.parse(`${data}`);
      if (frame.type === 'attached') this.terminalId = frame.terminalId;
      if (frame.type === 'error' || frame.type === 'exit') this.problem = `${data}`;
      this.events.emit(`frame ${frame.type}`, frame);
    });
  }

  static async open(url: string): Promise<Viewer> {
    const viewer = new Viewer(url);
    await viewer.next('attached');
    return viewer;
  }

  /** The next JSON frame of this type. */
  async next(type: string) {
    return (await this.whileOpen(once(this.events, `frame ${type}`)))[0];
  }

  /** Waits until the output from now on holds `text`. */
  async shows(text: string): Promise<void> {
    let tail = '';
    const shown = new Promise<void>((resolve) => {
      this.events.on('output', (data: Buffer) => {
        tail = tail.slice(-TAIL_CHARS) + data.toString('latin1');
        if (tail.includes(text)) resolve();
      });
    });
    await this.whileOpen(shown).finally(() => this.events.removeAllListeners('output'));
  }

  type(keys: string, answer: string): Promise<void> {
    this.socket.send(Buffer.from(keys));
    return this.shows(answer);
  }

  close(): void {
    this.socket.terminate();
  }

  private whileOpen<T>(waiting: Promise<T>): Promise<T> {
    const closed = once(this.events, 'close').then(([why]) => {
      throw new Error(`A terminal's socket closed: ${why} ${this.problem}`);
    });
    return Promise.race([waiting, closed]);
  }
}
