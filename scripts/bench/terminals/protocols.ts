// The client's half of each protocol, with the flow control that its own page has.
import type { Terminal } from '@xterm/headless';
import type WebSocket from 'ws';
import { ACK_EVERY_BYTES, ACK_EVERY_MS, TERMINAL_SUBPROTOCOL } from '../../../server/protocol/constants.ts';

/** `socket` and `pipe` are sandterm.v1 over the two links to a supervisor. */
export const CONTENDERS = ['socket', 'pipe', 'plain api', 'plain pty', 'ttyd', 'bridge'] as const;
export type Contender = (typeof CONTENDERS)[number];

export const SIZE = { cols: 120, rows: 40 };
/** As in the page that ttyd 1.7.7 serves: a mark every 100 kB, pause past 10 unparsed marks, resume below 4. */
const TTYD_FLOW = { limit: 100_000, highWater: 10, lowWater: 4 };
const TTYD = { data: '0', pause: '2', resume: '3' };
/** xterm.js throws when 50 MB wait in it, which a flood from ttyd or the bridge can reach. */
const MAX_UNPARSED = 40_000_000;

function writerOf(socket: WebSocket, terminal: Terminal) {
  let unparsed = 0;
  return (data: Buffer | string, onParsed?: () => void) => {
    unparsed += data.length;
    if (unparsed > MAX_UNPARSED) socket.pause();
    terminal.write(data, () => {
      if (unparsed > MAX_UNPARSED && unparsed - data.length <= MAX_UNPARSED) socket.resume();
      unparsed -= data.length;
      onParsed?.();
    });
  };
}

interface Protocol {
  subprotocol?: string;
  join(socket: WebSocket, terminal: Terminal, onAttached: (terminalId: string) => void): void;
}

const sandterm: Protocol = {
  subprotocol: TERMINAL_SUBPROTOCOL,
  join(socket, terminal, onAttached) {
    let [parsed, acked] = [0, 0];
    let isAckDue = false;
    const ack = () => {
      if (acked < parsed) socket.send(JSON.stringify({ type: 'ack', bytes: parsed }));
      acked = parsed;
    };
    terminal.onData((data) => socket.send(Buffer.from(data)));
    socket.on('message', (data: Buffer, isBinary) => {
      if (!isBinary) {
        const frame = JSON.parse(`${data}`);
        return frame.type === 'attached' && onAttached(frame.terminalId);
      }
      terminal.write(data, () => {
        parsed += data.length;
        if (parsed - acked >= ACK_EVERY_BYTES) return ack();
        if (isAckDue) return;
        isAckDue = true;
        setTimeout(() => {
          isAckDue = false;
          ack();
        }, ACK_EVERY_MS);
      });
    });
  },
};

const plain: Protocol = {
  join(socket, terminal) {
    terminal.onData((data) => socket.send(JSON.stringify({ type: 'input', data })));
    const write = writerOf(socket, terminal);
    socket.on('message', (data: Buffer) => write(`${data}`));
  },
};

const ttyd: Protocol = {
  subprotocol: 'tty',
  join(socket, terminal) {
    const send = (text: string) => socket.send(Buffer.from(text));
    const write = writerOf(socket, terminal);
    let [sinceMark, marks] = [0, 0];
    socket.on('open', () => send(JSON.stringify({ AuthToken: '', columns: SIZE.cols, rows: SIZE.rows })));
    terminal.onData((data) => send(TTYD.data + data));
    socket.on('message', (frame: Buffer) => {
      if (frame[0] !== TTYD.data.charCodeAt(0)) return;
      const data = frame.subarray(1);
      sinceMark += data.length;
      if (sinceMark <= TTYD_FLOW.limit) return write(data);
      sinceMark = 0;
      marks++;
      write(data, () => --marks < TTYD_FLOW.lowWater && send(TTYD.resume));
      if (marks > TTYD_FLOW.highWater) send(TTYD.pause);
    });
  },
};

export const PROTOCOLS: Record<Contender, Protocol> = {
  pipe: sandterm,
  socket: sandterm,
  'plain api': plain,
  'plain pty': plain,
  ttyd,
  bridge: plain,
};
