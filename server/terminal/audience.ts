// A terminal's viewers: whose window sets the size, and how much input each client has delivered.
import { randomUUID } from 'node:crypto';
import { SandtermError } from '../protocol/errors.ts';
import type { Size } from '../protocol/terminal.ts';
import type { Viewer } from './viewer.ts';

const MAX_VIEWERS_PER_TERMINAL = 100;
/** Counts kept for clients that may come back. One that is forgotten sees a new epoch. */
const MAX_CLIENTS_REMEMBERED = 200;

interface InputCount {
  inputBytes: number;
  inputEpoch: string;
}

export class Audience {
  /** In the order in which they last typed, the latest first; then those who have not. */
  viewers: Viewer[] = [];
  private readonly counts = new Map<Viewer, InputCount>();
  private readonly clients = new Map<string, InputCount>();

  /** The size that the writer who typed last wants. */
  get wantedSize(): Size | undefined {
    return this.viewers.find(({ identity, wantedSize }) => !identity.readOnly && wantedSize)?.wantedSize;
  }

  knows(client: string): boolean {
    return this.clients.has(client);
  }

  add(viewer: Viewer, client?: string): void {
    const count = (client && this.clients.get(client)) || { inputBytes: 0, inputEpoch: randomUUID() };
    // Input still on its way over the client's old socket must not arrive after the count was told.
    this.viewers.find((other) => this.countOf(other) === count)?.peer.close(1000, 'The same client connected again.');
    // Guests cannot crowd out the owner.
    const peers = this.viewers.filter(({ identity }) => identity.guest === viewer.identity.guest);
    if (peers.length >= MAX_VIEWERS_PER_TERMINAL) {
      throw new SandtermError('LIMIT_REACHED', `This terminal has ${peers.length} viewers, which is the limit.`);
    }
    this.viewers = [...this.viewers, viewer];
    this.counts.set(viewer, count);
    if (!client || viewer.identity.readOnly) return;
    this.clients.delete(client);
    this.clients.set(client, count);
    const [oldest = ''] = this.clients.keys();
    if (this.clients.size > MAX_CLIENTS_REMEMBERED) this.clients.delete(oldest);
  }

  remove(viewer: Viewer): void {
    this.viewers = this.viewers.filter((other) => other !== viewer);
    this.counts.delete(viewer);
  }

  /** For input that is not typing, and so leaves the size with whoever has it. */
  countInput(viewer: Viewer, length: number): void {
    this.countOf(viewer).inputBytes += length;
  }

  noteInput(viewer: Viewer, length: number): void {
    this.countInput(viewer, length);
    if (this.viewers[0] !== viewer) this.viewers = [viewer, ...this.viewers.filter((other) => other !== viewer)];
  }

  countOf(viewer: Viewer): InputCount {
    return this.counts.get(viewer) ?? { inputBytes: 0, inputEpoch: '' };
  }
}
