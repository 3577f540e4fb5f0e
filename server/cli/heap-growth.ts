// V8 sizes the heap by how fast objects grow old, but counts the buffers of sockets and files towards that size too.
// A server that mostly passes bytes on then gets the least room, a tenth, and collects its whole heap every few seconds.
import { setFlagsFromString } from 'node:v8';

/** The memory budget leaves as much room for garbage as for what is held. */
const GROWTH_PERCENT = 100;

/** For a process that is the server's alone. It holds for every thread. */
export function letHeapDoubleBetweenCollections(): void {
  setFlagsFromString(`--heap-growing-percent=${GROWTH_PERCENT}`);
}
