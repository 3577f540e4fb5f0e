// Keeps a link to one running sandbox's supervisor, and carries its programs from each link to the next.
import { EventEmitter, once } from 'node:events';
import type { Duplex } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Launch } from '../../../supervisor/protocol.ts';
import type { SandtermError } from '../../protocol/errors.ts';
import type { Turnstile } from '../../queues.ts';
import type { SandboxId } from '../driver.ts';
import { supervisorLost } from '../exits.ts';
import { refusalError } from '../launch.ts';
import { unlessAborted } from '../waits.ts';
import { NoSupervisor, type SupervisorDoor } from './door.ts';
import { HeldProgram } from './held-program.ts';
import { Link, type LinkEnd, LinkLost, type LinkOwner } from './link.ts';
import { type LoopbackService, serveOnLoopback } from './ports.ts';

const DIAL_TIMEOUT_MS = 20_000;
/** After a restart all links open together. A busy engine would finish none in time, and all would begin again. */
export const DIALS = { atOnce: 8, longestStayMs: 5000 };
const FIRST_RETRY_MS = 50;
const LAST_RETRY_MS = 10_000;
/** Programs wait for this many links in a row that fail or break at once, and then run by exec. */
const PATIENT_TRIES = 2;
/** All of a terminal's window stands between Ctrl-C and the prompt. */
const TERMINAL_WINDOW_BYTES = 128 * 1024;
const PIPE_WINDOW_BYTES = 1024 * 1024;

type State =
  | { name: 'linking' }
  | { name: 'linked'; link: Link }
  /** `tryNow` cuts short the wait for the next try, where a try is quick. */
  | { name: 'absent'; cause: NoSupervisor; tryNow?: AbortController };

export interface SupervisionOwner extends LinkOwner {
  services: LoopbackService[];
  /** Shared by all sandboxes. */
  dials: Turnstile;
  /** Whether a terminal or a chat still wants this program. The rest are ended. */
  isWanted(programId: string): boolean;
  /** Asks the engine why the link was lost. If the sandbox has gone, this calls `close`. */
  checkAlive(): Promise<unknown>;
  /** A sentence on why there is no supervisor, or undefined once there is one. */
  onAbsence(problem?: string): void;
  warn(details: object, message: string): void;
}

export class Supervision {
  private state: State = { name: 'linking' };
  /** The supervisor's own end of the last link closed. It has most likely died, unless another link took its place. */
  private hasHungUp = false;
  private readonly changes = new EventEmitter().setMaxListeners(0);
  private readonly closing = new AbortController();
  /** Those that outlive a link, each with the way to say whether it was found. */
  private readonly lasting = new Map<HeldProgram, { window: number; onFound(isFound: boolean): void }>();

  constructor(
    private readonly id: SandboxId,
    private readonly door: SupervisorDoor,
    private readonly owner: SupervisionOwner,
  ) {
    void this.keepLinked();
  }

  /** The link as it is now, with no wait. */
  get link(): Link | undefined {
    return this.state.name === 'linked' && this.state.link.isOpen ? this.state.link : undefined;
  }

  get absence(): NoSupervisor | undefined {
    return this.state.name === 'absent' ? this.state.cause : undefined;
  }

  /** Undefined if there is no supervisor to wait for. */
  async whenLinked(): Promise<Link | undefined> {
    if (this.state.name === 'absent' && this.state.tryNow) {
      this.state.tryNow.abort();
      this.enter({ name: 'linking' });
    }
    while (!this.link && !this.absence) await once(this.changes, 'change');
    return this.link;
  }

  /** Undefined if it has to run by exec. */
  async start(launch: Launch): Promise<HeldProgram | undefined> {
    const window = launch.size ? TERMINAL_WINDOW_BYTES : PIPE_WINDOW_BYTES;
    const starting = (await this.whenLinked())?.request({ op: 'start', window, ...launch }, (reply, stream) => {
      if (reply.type !== 'attached')
        throw refusalError(reply.type === 'refused' ? reply : { why: 'failed', detail: '' });
      const program = new HeldProgram(launch.id, 0, this.owner.memory);
      program.connect(stream, reply);
      if (launch.life === 'link') stream.onClose = () => program.lose();
      else this.follow(program, window, () => {});
      return program;
    });
    return starting?.catch(async (error) => {
      if (!(error instanceof LinkLost)) throw error;
      // One that refuses by closing the stream would be asked for ever. A program that ends with its link has ended.
      return this.link || launch.life === 'link' ? undefined : this.start(launch);
    });
  }

  /** Waits for as long as the supervisor may still be there. Undefined if it has no such program. */
  resume(id: string, offset: number, isTerminal: boolean): Promise<HeldProgram | undefined> {
    if (this.absence && this.absence.remedy !== 'retry') return Promise.resolve(undefined);
    return new Promise((resolve) => {
      const program = new HeldProgram(id, offset, this.owner.memory);
      const window = isTerminal ? TERMINAL_WINDOW_BYTES : PIPE_WINDOW_BYTES;
      this.follow(program, window, (isFound) => resolve(isFound ? program : undefined));
      if (this.link) this.attach(this.link, program);
    });
  }

  /** For good. The supervisor keeps what it holds. */
  close(cause?: SandtermError): void {
    this.closing.abort();
    this.link?.close();
    this.loseAll(cause);
    this.enter({ name: 'absent', cause: new NoSupervisor('The sandbox has stopped.', 'none') });
  }

  private follow(program: HeldProgram, window: number, onFound: (isFound: boolean) => void): void {
    this.lasting.set(program, { window, onFound });
    void program.exited.then(() => {
      this.lasting.delete(program);
      onFound(false);
    });
  }

  private attach(link: Link, program: HeldProgram): void {
    const { window = PIPE_WINDOW_BYTES, onFound } = this.lasting.get(program) ?? {};
    link
      .request({ op: 'attach', id: program.id, offset: program.receivedTo, window }, (reply, stream) => {
        if (reply.type !== 'attached') throw new Error('It holds no such program.');
        program.connect(stream, reply);
        onFound?.(true);
      })
      .catch((error) => error instanceof LinkLost || program.lose());
  }

  private loseAll(cause?: SandtermError): void {
    for (const program of this.lasting.keys()) program.lose(cause);
  }

  private enter(state: State): void {
    this.state = state;
    this.changes.emit('change');
    if (state.name !== 'linking' && !this.closing.signal.aborted) this.owner.onAbsence(this.absence?.message);
  }

  private async keepLinked(): Promise<void> {
    const { signal } = this.closing;
    for (let failures = 1; !signal.aborted; failures++) {
      // Nobody waits for one that is absent: its programs run by exec.
      const endTurn = await this.owner.dials.enter({ isUrgent: this.state.name === 'linking' });
      if (signal.aborted) return endTurn();
      const startedAt = Date.now();
      const cause = await this.runLink(endTurn).catch((error) => this.explainFailure(error));
      endTurn();
      if (signal.aborted) return;
      if (cause && cause.remedy !== 'retry') return this.enter({ name: 'absent', cause });
      const wasLong = Date.now() - startedAt > LAST_RETRY_MS;
      if (wasLong && this.state.name === 'linked') failures = 1;
      const tryNow = cause && wasLong ? undefined : new AbortController();
      if (tryNow && failures <= PATIENT_TRIES) this.enter({ name: 'linking' });
      else this.enter({ name: 'absent', cause: cause ?? new NoSupervisor('It keeps ending.', 'retry'), tryNow });
      void this.owner.checkAlive();
      const waitMs = Math.min(FIRST_RETRY_MS * 2 ** failures, LAST_RETRY_MS);
      await sleep(waitMs, undefined, { signal: tryNow?.signal, ref: false }).catch(() => {});
    }
  }

  private explainFailure(error: Error): NoSupervisor {
    if (error instanceof NoSupervisor || this.hasHungUp) this.loseAll();
    const why = error.name === 'AbortError' || error.name === 'TimeoutError' ? 'It does not answer.' : error.message;
    return error instanceof NoSupervisor ? error : new NoSupervisor(why, 'retry');
  }

  /** Resolves when the link has ended, with the cause if the supervisor is to blame. */
  private async runLink(onHello: () => void): Promise<NoSupervisor | undefined> {
    const signal = AbortSignal.any([this.closing.signal, AbortSignal.timeout(DIAL_TIMEOUT_MS)]);
    const transport = await unlessAborted(this.door.open(this.id, signal), signal, (late) => late.close());
    const link = new Link(transport, this.owner);
    try {
      const programs = await unlessAborted(link.hello, signal);
      onHello();
      for (const id of programs) if (!this.owner.isWanted(id)) void link.order({ op: 'forget', id });
      const services = this.owner.services.filter((each) => each.isOffered?.(this.id) ?? true);
      await unlessAborted(Promise.all(services.map((each) => this.offer(link, each))), signal);
      for (const program of this.lasting.keys()) this.attach(link, program);
      this.enter({ name: 'linked', link });
    } catch (error) {
      link.close();
      if (!(error instanceof LinkLost)) throw error;
    }
    return this.explainEnd(await link.ended, link);
  }

  private offer(link: Link, service: LoopbackService): Promise<void> {
    const onConnection = (connection: Duplex) => service.serve(connection, this.id);
    return serveOnLoopback(link, service, onConnection).catch((err) => {
      if (!(err instanceof LinkLost)) this.owner.warn({ err, port: service.port }, 'could not listen in a sandbox');
    });
  }

  private async explainEnd(end: LinkEnd, { transport }: Link): Promise<NoSupervisor | undefined> {
    this.hasHungUp = end.why === 'ended' && !!transport.isDirect;
    if (end.why === 'silent') return new NoSupervisor('It does not answer.', 'retry');
    if (end.why !== 'junk') return undefined;
    this.owner.warn({ sent: end.detail }, 'a supervisor broke the protocol, and is replaced');
    this.loseAll(supervisorLost('sent nonsense and was ended'));
    await this.door.signal(this.id, 'KILL').catch(() => {});
    return new NoSupervisor(`It sent ${end.detail}.`, 'retry');
  }
}
