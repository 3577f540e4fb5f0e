// The simplest web terminal: node-pty and ws, with no flow control. Takes a command as `ttyd --url-arg` does.
import { spawn } from 'node-pty';
import { WebSocketServer } from 'ws';

const [port, cols, rows, file, ...args] = process.argv.slice(2);

new WebSocketServer({ host: '127.0.0.1', port: Number(port) })
  .on('listening', () => console.error('Listening'))
  .on('connection', (socket, request) => {
    const more = new URL(request.url, 'ws://bridge').searchParams.getAll('arg');
    const pty = spawn(file, [...args, ...more], { cols: Number(cols), rows: Number(rows) });
    pty.onData((text) => socket.send(text));
    pty.onExit(() => socket.close());
    socket.on('message', (frame) => pty.write(JSON.parse(frame).data));
    socket.on('close', () => pty.kill()).on('error', () => {});
  });
