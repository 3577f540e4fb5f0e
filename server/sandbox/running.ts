// A sandbox from one start to its stop. Programs run through it, and nothing in it can start a sandbox.

import type { Duplex } from 'node:stream';
import type { Life, Tree } from '../../supervisor/protocol.ts';
import type { SandboxSettings } from '../config/schema.ts';
import type { UserMemory } from '../memory/budget.ts';
import { SandtermError } from '../protocol/errors.ts';
import type { Size } from '../protocol/terminal.ts';
import type { SandboxContext } from './context.ts';
import type { Channel, Command, ContainerId, PipedProcess, Pty, SandboxId } from './driver.ts';
import type { EntrypointOutcome } from './entrypoint/entrypoint.ts';
import { launchByExec, startInTime } from './exec-launcher.ts';
import { explainExit, supervisorLost } from './exits.ts';
import { launchOf, type Program } from './launch.ts';
import { MemoryKills, memoryKillsIn, READ_MEMORY_EVENTS } from './memory-kills.ts';
import { type PtyProcess, SandboxProcess, type SpawnedProcess } from './process.ts';
import { KEPT_PREFIX, TreeEnder } from './process-tree.ts';
import { collect, keepTail, type RunResult, runToEnd } from './run.ts';
import { markerPrefix } from './supervisor/door.ts';
import type { HeldProgram } from './supervisor/held-program.ts';
import { dial } from './supervisor/ports.ts';
import { Supervision } from './supervisor/supervision.ts';
import { within } from './waits.ts';

export const TERMINAL_ENV = { TERM: 'xterm-256color', COLORTERM: 'truecolor' };
const END_TREE_TRIES = 6;
/** A supervisor that has not done it by then is frozen, and an exec takes over. */
const SUPERVISOR_PATIENCE_MS = 4000;

const silence = () => new SandtermError('SANDBOX_UNAVAILABLE', 'The sandbox does not answer. Still trying…');

/** What it needs of the Sandbox whose present run it is. */
export interface RunningOwner {
  id: SandboxId;
  readonly settings: SandboxSettings;
  /** The programs that a terminal or a chat wants kept. */
  claims: Set<string>;
  checkAlive(): Promise<SandtermError | undefined>;
}

export class RunningSandbox {
  /** Why its programs run by exec, and so end with the server. */
  withoutSupervisor?: string;
  /** With `sandbox.entrypoint`. */
  entrypoint?: EntrypointOutcome;
  readonly memoryKills: MemoryKills;
  readonly supervision: Supervision;
  private readonly memory: UserMemory;
  /** What the engine says is wrong, short of its being gone. */
  private outage?: SandtermError;
  private isSilent = false;
  private readonly processes = new Set<SandboxProcess>();
  private readonly ender: TreeEnder;
  /** Trees that could not be ended while it was out of reach. By then a pid may be another program's. */
  private readonly cutOff: Tree[] = [];
  /** Set once it takes no more programs. With `isGone`, nothing is left in it to end. */
  private closing?: { cause: SandtermError; isGone?: boolean; stays?(life: Life): boolean };

  constructor(
    private readonly owner: RunningOwner,
    private readonly context: SandboxContext,
    readonly containerId: ContainerId,
    isAdopted: boolean,
  ) {
    const { id, claims } = owner;
    const { driver, changes, log } = context;
    this.memory = context.memory.of(id);
    this.ender = new TreeEnder((argv) => driver.spawn(id, { argv, hasNoInput: true }));
    this.memoryKills = new MemoryKills(() => changes.emit('memory-kill', id), isAdopted ? undefined : 0);
    this.supervision = new Supervision(id, driver.door, {
      services: context.services,
      dials: context.dials,
      memory: this.memory,
      outliveMs: () => this.outliveMs,
      isWanted: (programId) => claims.has(programId) || context.standsApart,
      checkAlive: () => owner.checkAlive(),
      onMemoryKills: (count) => driver.isolated && this.memoryKills.note(count),
      onSilence: (isSilent) => void this.noteSilence(isSilent),
      onAbsence: (problem) => this.noteAbsence(problem),
      warn: (details, message) => log.warn({ ...details, sandbox: id }, message),
    });
  }

  get settings(): SandboxSettings {
    return this.owner.settings;
  }

  get id(): SandboxId {
    return this.owner.id;
  }

  get workspace(): string {
    return this.context.driver.workspace;
  }

  get isolated(): boolean {
    return this.context.driver.isolated;
  }

  /** Why it is out of reach just now. Its programs may well run on. */
  get trouble(): SandtermError | undefined {
    return this.outage ?? (this.isSilent ? silence() : undefined);
  }

  /** Neither the engine nor a supervisor can be reached. */
  get isCutOff(): boolean {
    return !!this.outage && (this.isSilent || !this.supervision.link);
  }

  /** On the host, only a persistent program outlives the server. */
  private get outliveMs(): number {
    return this.context.driver.isolated ? this.settings.outlive : 0;
  }

  openPty(program: Program, size: Size): Promise<PtyProcess> {
    return this.launch<Pty>(this.withEnv(program, TERMINAL_ENV), size);
  }

  /** A program with no terminal. Whatever it leaves running is ended with it. */
  spawn(program: Program): Promise<SpawnedProcess> {
    return this.launch<PipedProcess>(this.withEnv(program));
  }

  /** A short command, run to its end: at most a minute, and 16 MiB of output. */
  async run(command: Command): Promise<RunResult> {
    return runToEnd(await this.spawn({ ...command, hasNoInput: true }));
  }

  /** Follows a program that an earlier server, or this one, let go of. Undefined if it is gone. */
  async resume<Kind extends Channel>(id: string, offset: number, life: 'outlive' | 'persist', isTerminal: boolean) {
    const program = await this.supervision.resume(id, offset, isTerminal);
    return program && this.track(this.hold(program, life) as unknown as SandboxProcess<Kind>);
  }

  /** Ends a program that has a journal, and drops that. One that is out of reach goes with the next link. */
  async forget(id: string): Promise<void> {
    await this.endHeld('forget', id);
  }

  /** A TCP connection to a port on its loopback. */
  async connect(host: string, port: number): Promise<Duplex> {
    const link = await this.supervision.whenLinked();
    if (link) return dial(link, host, port);
    throw new SandtermError('SANDBOX_UNAVAILABLE', `This needs the sandbox's supervisor. ${this.withoutSupervisor}`);
  }

  /** The ports that the user's programs listen on. Empty while there is no link. */
  async listening(): Promise<{ port: number; command: string }[]> {
    const { instanceId } = this.context;
    const markers = this.isolated ? undefined : [markerPrefix(instanceId, this.owner.id, false), `${instanceId}.`];
    const asked = this.supervision.link?.request({ op: 'listening', markers }, (reply, stream) => {
      stream.close();
      return reply.type === 'listening' ? reply.ports : [];
    });
    return (await asked?.catch(() => undefined)) ?? [];
  }

  async endTree(tree: Tree): Promise<void> {
    const { driver, log } = this.context;
    if (this.closing?.isGone || !driver.hasShell) return;
    const ordered = this.supervision.link?.order({ op: 'endTree', ...tree });
    if (ordered && (await within(SUPERVISOR_PATIENCE_MS, ordered))) return;
    if (this.isCutOff) return void this.cutOff.push({ ...tree, pid: undefined });
    // In a sandbox that is out of pids, an exec may fail to start, and the first that does only makes room for the next.
    for (let tries = 0; tries < END_TREE_TRIES; tries++) {
      if (this.closing?.isGone || (await this.ender.end(tree))) return;
    }
    this.cutOff.push({ ...tree, pid: undefined });
    log.warn({ sandbox: this.owner.id }, 'could not end a process tree');
  }

  /** Undefined if it does not answer. */
  async countMemoryKills(): Promise<number | undefined> {
    const { link } = this.supervision;
    const told = link && (await within(SUPERVISOR_PATIENCE_MS, link.ping()));
    if (told !== undefined) return told;
    const reading = this.context.driver.spawn(this.owner.id, { argv: READ_MEMORY_EVENTS, hasNoInput: true });
    return memoryKillsIn((await reading.then(collect).catch(() => undefined))?.stdout ?? '');
  }

  noteOutage(outage?: SandtermError): void {
    this.noteTrouble(outage, this.isSilent);
    if (!outage) for (const tree of this.cutOff.splice(0)) void this.endTree(tree);
  }

  /** Before a stop: hangs up on everything, so that shells save their history and editors their buffers. */
  async endAll(cause: SandtermError): Promise<void> {
    this.closing ??= { cause };
    const claimed = [...this.owner.claims];
    await Promise.all([...this.processes].map((process) => process.end(cause)));
    // Without isolation, these would include other sandboxes' programs.
    if (this.context.driver.isolated) await this.endTree({ marker: KEPT_PREFIX });
    // On the host no container takes the supervisor along, and it stays for as long as it keeps a log.
    else await Promise.all(claimed.map((id) => this.forget(id)));
    this.abandon(cause);
  }

  /** The server is going, and the sandbox runs on. With `isComingBack`, so does all that can. */
  async leave(cause: SandtermError, isComingBack: boolean): Promise<void> {
    const stays = (life: Life) => life === 'persist' || (life === 'outlive' && isComingBack && this.outliveMs > 0);
    this.closing ??= { cause, stays };
    await Promise.all([...this.processes].map((process) => this.part(process)));
  }

  /** The sandbox has gone, with all that was in it. */
  abandon(cause: SandtermError): void {
    this.closing = { cause, isGone: true };
    this.supervision.close(cause);
  }

  private withEnv(program: Program, defaults = {}): Program {
    const [exported, secrets] = [this.entrypoint?.env, this.context.secretsFor?.(this.id)];
    const given = { ...this.settings.env, ...secrets, ...this.context.envFor?.(this.id), ...program.env };
    const env: Record<string, string> = { ...defaults, ...exported, ...given };
    // A login shell takes its PATH from this, once /etc/profile has reset it.
    if (env.PATH && this.isolated) env.SANDTERM_PATH = env.PATH;
    return { ...program, env, hasPrivateEnv: Object.keys({ ...exported, ...secrets }).length > 0 };
  }

  private markerOf(programId: string): string {
    return `${markerPrefix(this.context.instanceId, this.owner.id, this.isolated)}${programId}.`;
  }

  private async launch<Kind extends Channel>(program: Program, size?: Size): Promise<SandboxProcess<Kind>> {
    if (this.closing) throw this.closing.cause;
    const held = program.isExec ? undefined : await this.launchHeld(program, size);
    if (!held && this.closing) throw (this.closing as { cause: SandtermError }).cause;
    return this.track(
      (held ?? (await startInTime(this.launchExec(program, size)))) as SandboxProcess<Channel> as SandboxProcess<Kind>,
    );
  }

  private async launchHeld(program: Program, size?: Size): Promise<SandboxProcess<HeldProgram> | undefined> {
    const launch = launchOf(program, this.workspace, (id) => this.markerOf(id), size);
    const { claims } = this.owner;
    let held: HeldProgram | undefined;
    // From before the request, so that it is kept if the link is lost before the answer.
    if (launch.life !== 'link') claims.add(launch.id);
    try {
      held = await this.supervision.start(launch);
    } finally {
      if (!held) claims.delete(launch.id);
    }
    if (program.hasNoInput) held?.input.end();
    return held && this.hold(held, launch.life);
  }

  private hold(program: HeldProgram, life: Life): SandboxProcess<HeldProgram> {
    return new SandboxProcess(program, {
      pid: program.pid,
      life,
      journal: life === 'link' ? undefined : program,
      memory: this.memory,
      errorText: keepTail(program.errors),
      endTree: () => this.endHeld('end', program.id, program.pid),
      explain: async (code) => program.lostBy ?? this.explain(code, false),
    });
  }

  private async endHeld(op: 'end' | 'forget', id: string, pid?: number): Promise<void> {
    const ordered = this.supervision.link?.order({ op, id });
    if (ordered && (await within(SUPERVISOR_PATIENCE_MS, ordered))) return;
    await this.endTree({ marker: this.markerOf(id), pid });
  }

  private async launchExec(program: Program, size?: Size): Promise<SandboxProcess> {
    const marker = this.context.markers.next();
    const { channel, pid, errorText } = await launchByExec(this.context.driver, this.owner.id, program, marker, size);
    const endTree = () => this.endTree({ marker, pid });
    return new SandboxProcess(channel, {
      pid,
      life: 'link',
      memory: this.memory,
      errorText,
      endTree,
      explain: (code) => this.explain(code, true),
    });
  }

  private track<Process extends SandboxProcess>(process: Process): Process {
    this.processes.add(process);
    void process.ended.then(() => process.end()).then(() => this.processes.delete(process));
    void this.part(process);
    return process;
  }

  /** Ends it or lets go of it, if the sandbox is closing. */
  private async part(process: SandboxProcess): Promise<void> {
    const { cause, stays } = this.closing ?? {};
    if (cause) await (stays?.(process.life) ? process.detach(cause) : process.end(cause));
  }

  private async explain(code: number | null, isExec: boolean): Promise<SandtermError | undefined> {
    if (this.closing?.isGone) return this.closing.cause;
    if (!this.context.driver.isolated) return code === null && !isExec ? supervisorLost() : undefined;
    const { memoryKills, owner } = this;
    const witness = {
      memoryKills,
      countMemoryKills: () => this.countMemoryKills(),
      checkAlive: () => owner.checkAlive(),
    };
    const cause = await explainExit(code, isExec, witness);
    return cause && this.closing?.isGone ? this.closing.cause : cause;
  }

  private noteTrouble(outage: SandtermError | undefined, isSilent: boolean): void {
    const before = this.trouble;
    [this.outage, this.isSilent] = [outage, isSilent];
    const { trouble } = this;
    if (trouble?.message === before?.message) return;
    this.context.changes.emit('state', this.owner.id);
    if (trouble) this.context.changes.emit('trouble', this.owner.id, trouble);
  }

  private async noteSilence(isSilent: boolean): Promise<void> {
    this.noteTrouble(this.outage, isSilent);
    if (isSilent) await this.thaw();
    if (this.isSilent || this.outage) await this.owner.checkAlive();
  }

  /** A machine that stalls silences all supervisors at once. An exec for each would stall it again. */
  private async thaw(): Promise<void> {
    const endTurn = await this.context.dials.enter();
    if (this.isSilent) await this.context.driver.door.signal(this.owner.id, 'CONT').catch(() => {});
    endTurn();
  }

  private noteAbsence(problem?: string): void {
    if (!problem) void this.noteSilence(false);
    if (problem === this.withoutSupervisor) return;
    this.withoutSupervisor = problem;
    if (problem) this.context.log.warn({ sandbox: this.owner.id, why: problem }, 'no supervisor: programs run by exec');
    this.context.changes.emit('state', this.owner.id);
  }
}
