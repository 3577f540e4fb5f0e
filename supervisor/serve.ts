// Serves one link: answers the server's pings, and carries out its requests.
import type { Readable, Writable } from 'node:stream';
import { Refusal } from './launch.ts';
import { listListening } from './listening.ts';
import { Mux, type Stream } from './mux.ts';
import { accept, dial, listen } from './ports.ts';
import type { Programs } from './programs.ts';
import { type Ping, type Reply, type Report, type Request, VERSION } from './protocol.ts';
import { endTree, readText } from './trees.ts';

/** cgroup v2, and then v1. */
const MEMORY_EVENTS = ['/sys/fs/cgroup/memory.events', '/sys/fs/cgroup/memory/memory.oom_control'];

export interface Transport {
  from: Readable;
  to: Writable;
}

const countMemoryKills = () => Number(/^oom_kill (\d+)/m.exec(MEMORY_EVENTS.map(readText).join('\n'))?.[1] ?? 0);

async function carryOut(request: Request, stream: Stream, programs: Programs): Promise<void> {
  const finish = (work?: Promise<void>) =>
    Promise.resolve(work).then(() => stream.say({ type: 'done' } satisfies Reply));
  if ('window' in request) stream.window = request.window;
  switch (request.op) {
    case 'start':
      return programs.start(stream, request);
    case 'attach':
      return programs.attach(stream, request.id, request.offset);
    case 'end':
      return finish(programs.get(request.id)?.end());
    case 'forget':
      return finish(programs.forget(request.id));
    case 'jobs':
      return stream.say({ type: 'jobs', jobs: programs.get(request.id)?.listJobs() ?? [] } satisfies Reply);
    case 'endJob':
      return finish(programs.get(request.id)?.endJob(request.pid));
    case 'endTree':
      return finish(endTree(request));
    case 'dial':
      return dial(stream, request.host, request.port);
    case 'listening': {
      const ports = await listListening(request.markers, () => programs.hidingPorts);
      return stream.say({ type: 'listening', ports } satisfies Reply);
    }
    case 'listen':
      return listen(stream, request.port, request.maxConnections);
    case 'accept':
      return accept(stream, request.port);
    default:
      throw new Refusal('failed', 'this supervisor is too old for that');
  }
}

/** Returns the way to close the link. `onClose` is called once, however it closes. */
export function serve({ from, to }: Transport, programs: Programs, onPing: (ping: Ping) => void, onClose: () => void) {
  const mux = new Mux(
    (bytes) => to.write(bytes),
    (stream) => {
      stream.onMessage = (request) => {
        stream.onMessage = () => {};
        carryOut(request as Request, stream, programs).catch((error) => {
          const why = error instanceof Refusal ? error.why : 'failed';
          stream.say({ type: 'refused', why, detail: error.message } satisfies Reply);
        });
      };
    },
  );
  function close(): void {
    if (mux.control.isClosed) return;
    from.destroy();
    to.destroy();
    mux.close();
    onClose();
  }
  mux.control.onMessage = (ping) => {
    onPing(ping as Ping);
    mux.control.say({ type: 'pong', memoryKills: countMemoryKills() } satisfies Report);
  };
  mux.control.say({ type: 'hello', version: VERSION, programs: programs.ids } satisfies Report);
  to.on('error', close);
  from.on('end', close).on('error', close);
  from.on('data', (chunk) => {
    try {
      mux.receive(chunk);
    } catch {
      close();
    }
  });
  return close;
}
