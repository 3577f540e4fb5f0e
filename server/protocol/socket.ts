// What both sockets need of a WebSocket, so that terminals and chats know nothing of the HTTP server.

import type { SandtermError } from './errors.ts';
import type { UserMemory } from './memory.ts';

export interface Peer {
  /** Bytes sent that have not yet left this process. */
  readonly backlog: number;
  /** Of the user whose socket it is. */
  readonly memory: UserMemory;
  /** Listeners are called with the frames in order, each once the call before has settled. What one throws goes to `onFault`. */
  onMessage(listener: (data: Uint8Array, isBinary: boolean) => unknown, onFault: (error: unknown) => void): void;
  /** Called once, as soon as either side begins to close. */
  onClose(listener: () => void): void;
  /** Text for a string, or for a list of its parts in UTF-8, and binary for bytes. Harmless after the close. `done` runs when it has left. */
  send(data: string | Uint8Array | Uint8Array[], done?: () => void): void;
  /** While `why` gives a reason, a large frame closes the socket with it as soon as it begins to arrive. */
  refuseLargeFrames(why: () => string | undefined): void;
  pause(): void;
  resume(): void;
  /** The reason is cut to the 123 bytes that fit. */
  close(code: number, reason: string): void;
  /** Logs an unexpected error, and returns what the user may be told of any. */
  report(error: unknown): SandtermError<string>;
}
