// A running agent that speaks in lines of JSON, with its pipes joined to its backend's Wire.
import { setTimeout as sleep } from 'node:timers/promises';
import { stripVTControlCharacters } from 'node:util';
import type { ChatImage } from '../protocol/chat.ts';
import { SandtermError, userError } from '../protocol/errors.ts';
import type { PipedProcess } from '../sandbox/driver.ts';
import type { SpawnedProcess } from '../sandbox/process.ts';
import type { ExistingSandbox } from '../sandbox/sandbox.ts';
import { within } from '../sandbox/waits.ts';
import {
  type Agent,
  type AgentEvent,
  type AgentSettings,
  type Decision,
  type OnAgentEvents,
  type Outcome,
  type SavedAgent,
  SERVER_STOPPED,
  type ToolRequest,
} from './backend.ts';
import { failure } from './drafts.ts';
import { Input } from './input.ts';
import { readLines } from './lines.ts';

/** At the end of its input an idle agent saves its transcript and leaves. It gets this long. */
const EXIT_GRACE_MS = 1000;
/** Closing waits this long for a process that is still looked for. After that, the next link ends it. */
const FIND_GRACE_MS = 5000;
const FIRST_SIGNAL_CODE = 129;

/** One process's side of a protocol: what to write to it, and what its lines mean. It does no I/O itself. */
export interface AgentWire extends Pick<Agent, 'send' | 'configure' | 'decide' | 'interrupt'> {
  read(line: string): AgentEvent[];
  /** All that it remembers, as JSON. Undefined while a later server could not carry on with it. */
  save(): object | undefined;
}

export interface Dialect<Wire extends AgentWire> {
  /** As in "NAME ended before it had finished". */
  name: string;
  /** The `errorCode` of a run that its exit cuts short. */
  exitCode: string;
  wire(write: (frame: object) => void, saved?: ReturnType<Wire['save']>): Wire;
}

export type Origin = { process: SpawnedProcess } | { saved: SavedAgent };

/** A change to this must still read what the release before has saved. */
interface State<WireState = object> {
  /** The output is read up to here, which is the end of a line. */
  offset: number;
  inputEnd: number;
  isInTurn: boolean;
  wire: WireState;
}

export class PipedAgent<Wire extends AgentWire> implements Agent {
  isAlive = true;
  readonly programId?: string;
  readonly found: Promise<boolean>;
  readonly ended: Promise<Outcome>;
  protected readonly wire: Wire;
  private readonly input: Input;
  private process?: SpawnedProcess;
  private offset: number;
  private isInTurn: boolean;
  private isClosed = false;

  constructor(
    private readonly sandbox: ExistingSandbox,
    origin: Origin,
    private readonly dialect: Dialect<Wire>,
    private readonly onEvents: OnAgentEvents,
  ) {
    const saved = 'saved' in origin ? origin.saved : undefined;
    const state = saved?.state as State<ReturnType<Wire['save']>> | undefined;
    this.offset = state?.offset ?? 0;
    this.isInTurn = state?.isInTurn ?? false;
    this.input = new Input(state?.inputEnd, saved?.input, sandbox.memory);
    this.wire = dialect.wire((frame) => this.write(frame), state?.wire);
    this.programId = 'saved' in origin ? origin.saved.programId : origin.process.journal?.id;
    if ('process' in origin) this.connect(origin.process);
    this.found = 'saved' in origin ? this.find(origin.saved.programId) : Promise.resolve(true);
    this.ended = this.found.then(() => this.watch());
  }

  get hasUnsavedInput(): boolean {
    return this.input.isHolding;
  }

  send(text: string, images: ChatImage[]): void {
    this.isInTurn = true;
    this.wire.send(text, images);
  }

  configure(settings: AgentSettings): void {
    this.wire.configure(settings);
  }

  decide(request: ToolRequest, decision: Decision): void {
    this.wire.decide(request, decision);
  }

  interrupt(): void {
    this.wire.interrupt();
  }

  save(): SavedAgent | undefined {
    const { programId, offset, isInTurn, input } = this;
    const wire = this.wire.save();
    if (!programId || !wire) return undefined;
    const state: State = { offset, inputEnd: input.end, isInTurn, wire };
    return { programId, state, input: input.unreceived };
  }

  markSaved(): () => void {
    const [offset, inputEnd] = [this.offset, this.input.end];
    return () => {
      this.input.release(inputEnd);
      this.process?.journal?.confirm(offset);
    };
  }

  async close(): Promise<void> {
    const { process, programId, isInTurn } = this;
    this.isClosed = true;
    if (process) {
      this.input.dropHeld();
      if (isInTurn) this.wire.interrupt();
      this.input.release();
      process.input.end();
      if (!isInTurn) await Promise.race([process.channel.exited, sleep(EXIT_GRACE_MS, undefined, { ref: false })]);
    } else await within(FIND_GRACE_MS, this.found);
    await this.process?.end();
    if (programId) await this.sandbox.forget(programId);
  }

  private async find(programId: string): Promise<boolean> {
    this.sandbox.claims.add(programId);
    const running = await this.sandbox.whenReachable().catch(() => undefined);
    const process = await running?.resume<PipedProcess>(programId, this.offset, 'outlive', false);
    if (process) this.connect(process);
    return !!process;
  }

  private connect(process: SpawnedProcess): void {
    this.process = process;
    if (!this.isClosed) this.input.connect(process);
  }

  private write(frame: object): void {
    if (this.input.add(`${JSON.stringify(frame)}\n`)) return;
    void this.process?.end(new SandtermError('TOO_LARGE', `${this.dialect.name} has stopped reading its input.`));
  }

  private hear(line: string, bytes: number): Promise<unknown> | undefined {
    this.offset += bytes;
    const events = this.wire.read(line);
    for (const { type } of events) {
      if (type === 'turn.started' || type === 'turn.ended') this.isInTurn = type === 'turn.started';
    }
    return this.onEvents(events);
  }

  private async watch(): Promise<Outcome> {
    const { process } = this;
    const reading = process && readLines(process.output, (line, bytes) => this.hear(line, bytes), process.memory);
    const fault = await reading?.then(() => undefined, userError);
    this.isAlive = false;
    this.input.close();
    if (!process) return SERVER_STOPPED;
    if (fault) void process.end();
    const { code, cause } = await process.ended;
    if (fault) return failure(fault.code, fault.message);
    if (cause) return { status: 'interrupted', error: cause.message, errorCode: cause.code };
    const said = stripVTControlCharacters(process.errorText()).trim();
    const { name, exitCode } = this.dialect;
    const exit = failure(exitCode, `${name} ended before it had finished (exit code ${code}). ${said}`.trim());
    return code === null || code >= FIRST_SIGNAL_CODE ? { ...exit, status: 'interrupted' } : exit;
  }
}
