// The rows in which one user's terminals work the server hard, and one with no load to compare them with.
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { SIZE } from '../terminals/protocols.ts';
import { besideNeighbour } from './neighbours.ts';
import { counted, type Row, scaled } from './row.ts';
import { excerpt } from './text.ts';
import { Viewer } from './viewer.ts';

const FRAME_BYTES = 8e6;
/** A server that has stopped reading never answers the close. */
const FRAME_PATIENCE_MS = 200;
const STEADY_MS = 8000;

export const calm: Row = async (server) => ({
  findings: [await besideNeighbour(server, () => sleep(STEADY_MS / 2, 'None'))],
});

export const input: Row = async (server, scale) => {
  const { token } = await server.addAccount('heavy');
  const first = await Viewer.open(server.urlOf(token));
  // Outside raw mode, the kernel would throw away what does not fit on a line.
  await first.type('stty raw -echo; echo deaf$((1+1)); sleep 999\r', 'deaf2');
  first.close();
  const [frames, frame] = [scaled(150, scale), Buffer.alloc(FRAME_BYTES, 'x')];
  const found = await besideNeighbour(server, async () => {
    for (let sent = 0; sent < frames; sent++) {
      const { socket } = await Viewer.open(server.urlOf(token, { terminal: first.terminalId }));
      socket.send(frame);
      socket.close();
      await once(socket, 'close', { signal: AbortSignal.timeout(FRAME_PATIENCE_MS) }).catch(() => socket.terminate());
    }
    return `${counted(frames, 'input frame')} of 8 MB that nothing reads, each on a new socket`;
  });
  return { findings: [found] };
};

export const resize: Row = async (server, scale) => {
  const { token } = await server.addAccount('heavy');
  const size = { cols: scaled(1000, scale), rows: 500 };
  const terminal = await server.fillTerminal(token, size);
  const viewer = await Viewer.open(server.urlOf(token, { terminal, ...size }));
  await viewer.type('echo live$((1+1))\r', 'live2');
  const found = await besideNeighbour(server, async () => {
    const tiny = { cols: 2, rows: 2 };
    viewer.socket.send(JSON.stringify({ type: 'resize', ...tiny }));
    while ((await viewer.next('size')).cols !== tiny.cols);
    // Only a repaint shows that the server's own emulator has done it.
    const second = new Viewer(server.urlOf(token, { terminal, ...tiny }));
    await second.next('repaint');
    second.close();
    return `Resizing a full ${size.cols}x${size.rows} terminal to 2x2`;
  });
  viewer.close();
  return { findings: [found] };
};

/** Every row is reached by moving the cursor, as in `top`, so the emulator can skip none of it. */
function screenOf(index: number): string {
  const rowOf = (row: number) => `\x1b[${row + 1};1H\x1b[3${1 + (row % 6)}m${excerpt(index + row, SIZE.cols - 1)}`;
  return Array.from({ length: SIZE.rows }, (_, row) => rowOf(row)).join('');
}

export const redraws: Row = async (server, scale) => {
  const { token } = await server.addAccount('heavy');
  // With the cursor at the top, the line feed that `yes` adds scrolls nothing.
  await server.upload(token, 'screens', `${screenOf(0)}${screenOf(SIZE.rows)}\x1b[H`);
  const floods = scaled(60, scale);
  const viewers = await Promise.all(Array.from({ length: floods }, () => Viewer.open(server.urlOf(token))));
  const received = () => viewers.map(({ receivedBytes }) => receivedBytes);
  await Promise.all(viewers.map((viewer) => viewer.type('yes "$(cat screens)"\r', '\x1b[H')));
  const watch = (title: string) => async () => {
    const before = received();
    await sleep(scale.isQuick ? STEADY_MS / 10 : STEADY_MS);
    const stalled = received().filter((bytes, index) => bytes === before[index]).length;
    return `${counted(floods, 'flood')} of full-screen redraws${title}${stalled ? ` (${stalled} showed nothing)` : ''}`;
  };
  // Floods give way while someone types, which would flatter a neighbour who only comes back to a tab.
  const findings = [
    await besideNeighbour(server, watch('')),
    await besideNeighbour(server, watch(', while nobody types'), { isTyping: false }),
  ];
  for (const viewer of viewers) viewer.close();
  return { findings };
};
