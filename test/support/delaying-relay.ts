// A far-away server: a TCP relay on loopback that holds every byte back, half of the round trip each way.
import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';

export class DelayingRelay {
  /** The port that it forwards to. */
  target = 0;
  url = '';
  private readonly sockets = new Set<Socket>();
  private gate: Promise<unknown> = Promise.resolve();
  private readonly listener = createServer({ noDelay: true, allowHalfOpen: true }, (client) => {
    const server = connect({ port: this.target, host: '127.0.0.1', noDelay: true, allowHalfOpen: true });
    this.carry(client, server);
    this.carry(server, client);
  });

  constructor(public roundTripMs: number) {}

  async listen() {
    await once(this.listener.listen(0, '127.0.0.1'), 'listening');
    this.url = `http://127.0.0.1:${(this.listener.address() as AddressInfo).port}`;
    return this;
  }

  /** Delivers nothing until the function that it returns is called. */
  hold(): () => void {
    const events = new EventTarget();
    this.gate = once(events, 'open');
    return () => events.dispatchEvent(new Event('open'));
  }

  cut() {
    for (const socket of this.sockets) socket.destroy();
  }

  close() {
    this.cut();
    this.listener.close();
  }

  private carry(from: Socket, to: Socket) {
    let queue: Promise<unknown> = Promise.resolve();
    const later = (deliver: () => void) => {
      queue = Promise.all([queue, sleep(this.roundTripMs / 2)])
        .then(() => this.gate)
        .then(deliver);
    };
    this.sockets.add(from);
    from.on('data', (bytes) => later(() => to.write(bytes)));
    from.on('end', () => later(() => to.end()));
    from.on('error', () => later(() => to.destroy()));
    from.on('close', () => this.sockets.delete(from));
  }
}
