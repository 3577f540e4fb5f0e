// A terminal that prints numbered lines, with a viewer that reads the whole scrollback at every reconnect.
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { createTerminal } from '../../server/terminal/screen/create-terminal.ts';
import { until } from './machine.ts';
import type { User } from './user.ts';

/** Slow enough that a line stays in the scrollback for 100 s, within which it is read. */
const COUNT = `stty -echo; n=0; until [ -e counted ]; do printf 'line %s.\\n' $((++n)); read -t 0.05; done; echo "total" $n.\r`;
const SCROLLBACK = 2000;
const RETRY_MS = 200;

export class Counter {
  /** Whether the present socket has been sent the scrollback. */
  isWhole = false;
  private readonly seen = new Set<number>();
  private readonly faults: string[] = [];
  private terminalId?: string;
  private total?: number;
  private watching?: Promise<void>;

  constructor(private readonly user: User) {}

  async start(): Promise<void> {
    this.watching = (async () => {
      while (this.total === undefined) await this.watch().then(() => sleep(RETRY_MS));
    })();
    // The command is typed once, so a kill must not come before it has arrived.
    await until(() => this.seen.size);
  }

  async finish(): Promise<{ lines: number; faults: string[] }> {
    await until(async () => (await this.user.api('PUT /api/files/content?path=counted', ''))?.status === 201);
    if (!(await until(() => this.total !== undefined))) {
      this.faults.push(
        `The count never ended: ${this.seen.size} lines were seen, ${this.isWhole ? 'with' : 'without'} the scrollback.`,
      );
    }
    this.total ??= 0;
    const isDeleted = async () =>
      [204, 404].includes((await this.user.api(`DELETE /api/terminals/${this.terminalId}`))?.status);
    if (await until(isDeleted)) await this.watching;
    else this.faults.push('It could not be deleted.');
    for (let line = 1; line <= this.total; line++) if (!this.seen.has(line)) this.faults.push(`${line} was never seen`);
    return { lines: this.total, faults: this.faults };
  }

  /** One socket. What it shows must be a run of consecutive numbers. */
  private async watch(): Promise<void> {
    const socket = this.user.openTerminal(this.terminalId ? { terminal: this.terminalId } : { profile: 'shell' });
    const terminal = createTerminal({ cols: 120, rows: 40 }, SCROLLBACK);
    let received = 0;
    const read = () => {
      const buffer = terminal.buffer.active;
      const text = Array.from({ length: buffer.length }, (_, y) => buffer.getLine(y)?.translateToString(true)).join(
        '\n',
      );
      const numbers = [...text.matchAll(/line (\d+)\.$/gm)].map((match) => Number(match[1]));
      for (const [index, number] of numbers.entries()) {
        if (index > 0 && number !== numbers[index - 1] + 1) this.faults.push(`${number} follows ${numbers[index - 1]}`);
        this.seen.add(number);
      }
      const total = /^total (\d+)\./m.exec(text)?.[1];
      if (total && this.isWhole) this.total = Number(total);
    };
    const reading = setInterval(read, 2000);
    socket.on('message', (data: Buffer, isBinary) => {
      if (isBinary) {
        received += data.length;
        socket.send(JSON.stringify({ type: 'ack', bytes: received }));
        return terminal.write(data);
      }
      const frame = JSON.parse(`${data}`);
      if (frame.type === 'exit' && this.total === undefined) {
        this.faults.push(`The count ended early: ${data}`);
        this.total = 0;
      }
      if (frame.type === 'repaint') this.isWhole = !frame.scrollbackFollows;
      if (frame.type !== 'attached') return;
      if (!this.terminalId) socket.send(Buffer.from(COUNT));
      this.terminalId = frame.terminalId;
    });
    await once(socket, 'close').catch(() => {});
    clearInterval(reading);
    await new Promise<void>((resolve) => terminal.write('', resolve));
    read();
    this.isWhole = false;
    terminal.dispose();
  }
}
