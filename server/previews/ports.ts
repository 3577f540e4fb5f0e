// The ports that each user's programs listen on. Asking starts no sandbox, and is not activity.
import { EventEmitter } from 'node:events';
import { isDeepStrictEqual } from 'node:util';
import type { PortInfo } from '../protocol/previews.ts';
import type { Sandboxes } from '../sandbox/sandboxes.ts';
import { within } from '../sandbox/waits.ts';

/** The kernel tells nobody of a new listener, so a sandbox is asked this often while its user has the page open. */
export const PORTS_RECHECK_MS = 1000;
const PATIENCE_MS = 3000;

export class Ports {
  readonly changes = new EventEmitter<{ change: [userId: string] }>();
  private readonly known = new Map<string, PortInfo[]>();
  private readonly readings = new Map<string, Promise<void>>();

  constructor(private readonly sandboxes: Sandboxes) {}

  /** A supervisor that does not answer leaves the last list standing. */
  async read(userId: string): Promise<PortInfo[]> {
    await within(PATIENCE_MS, this.refresh(userId));
    return this.known.get(userId) ?? [];
  }

  /** The last list, at once. `changes` tells if the reading that this begins finds another. */
  peek(userId: string): PortInfo[] {
    void this.refresh(userId);
    return this.known.get(userId) ?? [];
  }

  private refresh(userId: string): Promise<void> {
    const reading = this.readings.get(userId) ?? this.ask(userId).finally(() => this.readings.delete(userId));
    this.readings.set(userId, reading);
    return reading;
  }

  private async ask(userId: string): Promise<void> {
    const ports = (await this.sandboxes.of(userId).running?.listening()) ?? [];
    if (isDeepStrictEqual(ports, this.known.get(userId) ?? [])) return;
    this.known.set(userId, ports);
    this.changes.emit('change', userId);
  }
}
