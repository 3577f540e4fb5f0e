// Scripted clients of /ws, written from the protocol's description and sharing no code with the page.
import { once } from 'node:events';
import headless from '@xterm/headless';
import { expect, onTestFinished } from 'vitest';
import WebSocket from 'ws';

type Target = { port: number; key: string };

/** The HTTP status with which an upgrade is answered: 101 if it is accepted. */
export function upgradeStatus(url: string, headers = {}): Promise<number> {
  return new Promise((resolve, reject) => {
    const socket = new WebSocket(url, { headers });
    socket.on('open', () => {
      socket.close();
      resolve(101);
    });
    socket.on('unexpected-response', (_, response) => resolve(response.resume().statusCode)).on('error', reject);
  });
}

abstract class Client {
  socket: WebSocket;
  opened: Promise<unknown>;
  closed: Promise<{ code: number; reason: string }>;

  constructor({ port, key }: Target, query: Record<string, unknown>, protocols: string[]) {
    const search = new URLSearchParams({ token: key, ...query });
    this.socket = new WebSocket(`ws://127.0.0.1:${port}/ws?${search}`, protocols);
    this.opened = once(this.socket, 'open');
    this.opened.catch(() => {});
    this.closed = new Promise((done) => this.socket.on('close', (code, reason) => done({ code, reason: `${reason}` })));
    onTestFinished(() => this.socket.terminate());
  }

  abstract get text(): string;

  send(frame) {
    void this.opened.then(() => this.socket.send(typeof frame === 'string' ? frame : JSON.stringify(frame)));
  }

  type(data: string) {
    this.send({ type: 'input', data });
  }

  resize(cols, rows) {
    this.send({ type: 'resize', cols, rows });
  }

  async sees(pattern: string | RegExp) {
    await expect.poll(() => this.text).toMatch(pattern);
  }

  /** Runs a shell command, and returns what it printed on one line. */
  async run(command: string) {
    const tag = Math.random().toString(36).slice(2, 8);
    this.type(`printf '\\n<%s>%s</>\\n' ${tag} "$( ${command} )"\r`);
    const answer = new RegExp(`<${tag}>(.*?)</>`, 's');
    await this.sees(answer);
    return answer.exec(this.text)[1].replaceAll('\r', '');
  }
}

export class PlainClient extends Client {
  output = '';
  binaryFrames = 0;

  constructor(server: Target, query = {}, size: [number, number] | null = [80, 24]) {
    super(server, query, []);
    if (size) this.resize(...size);
    this.socket.on('message', (data, isBinary) => {
      this.binaryFrames += Number(isBinary);
      this.output += data;
    });
  }

  get text() {
    return this.output;
  }
}

export class V1Client extends Client {
  terminal = new headless.Terminal({ scrollback: 2000, allowProposedApi: true });
  frames = [];
  receivedBytes = 0;
  private parsedBytes = 0;
  private isAcking = true;

  constructor(server: Target, query = {}) {
    super(server, { cols: 80, rows: 24, ...query }, ['sandterm.v1']);
    this.socket.on('message', (data: Buffer, isBinary) => {
      if (isBinary) {
        this.receivedBytes += data.length;
        return this.terminal.write(data, () => {
          this.parsedBytes += data.length;
          this.ack();
        });
      }
      const frame = JSON.parse(`${data}`);
      this.terminal.write('', () => {
        if (frame.cols) this.terminal.resize(frame.cols, frame.rows);
        this.frames.push(frame);
      });
    });
  }

  /** The scrollback and the screen, with wrapped rows joined. */
  get text() {
    const buffer = this.terminal.buffer.active;
    const rows = Array.from({ length: buffer.length }, (_, y) => buffer.getLine(y));
    return rows
      .map((row) => (row.isWrapped ? '' : '\n') + row.translateToString(true))
      .join('')
      .trim();
  }

  /** The newest frame of a type, once there is one. */
  async frame(type: string) {
    await expect.poll(() => this.frames).toContainEqual(expect.objectContaining({ type }));
    return this.frames.findLast((frame) => frame.type === type);
  }

  async id(): Promise<string> {
    return (await this.frame('attached')).terminalId;
  }

  /** As a frozen tab does. */
  stopAcking() {
    this.isAcking = false;
  }

  resumeAcking() {
    this.isAcking = true;
    this.ack();
  }

  private ack() {
    if (this.isAcking) this.send({ type: 'ack', bytes: this.parsedBytes });
  }
}
