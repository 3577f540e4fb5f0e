// All the programs that this supervisor holds.
import { writeFileSync } from 'node:fs';
import { checkLaunch, checkRoomForTerminal, Refusal } from './launch.ts';
import type { Stream } from './mux.ts';
import { Program } from './program.ts';
import { type Launch, MARKER_VARIABLE } from './protocol.ts';
import { whenTreesEnded } from './trees.ts';

/** The highest, which puts every program before the supervisor for the kernel's out-of-memory killer. */
const OOM_SCORE_ADJ = '1000';

/** Before the program has any input: a job that a shell started sooner would lack the score, and the shell would die for it. */
function offerToKiller(pid: number): void {
  try {
    writeFileSync(`/proc/${pid}/oom_score_adj`, OOM_SCORE_ADJ);
  } catch {
    // It has ended, or is another user's by now.
  }
}

export class Programs {
  private readonly byId = new Map<string, Program>();

  constructor(
    /** What the image or the host gives a program. The supervisor itself runs with none of it. */
    private readonly env: Record<string, string>,
    private readonly isConfined: boolean,
  ) {}

  get ids(): string[] {
    return [...this.byId.keys()];
  }

  get hidingPorts(): number[] {
    return [...this.byId.values()].flatMap(({ launch, pid }) => (launch.hidesPorts && pid) || []);
  }

  async start(stream: Stream, launch: Launch): Promise<void> {
    // The answer to the first request may have been lost with its link.
    if (this.byId.has(launch.id)) return this.attach(stream, launch.id, 0);
    const env: Record<string, string> = { ...this.env, ...launch.env, PWD: launch.cwd };
    env[MARKER_VARIABLE] = launch.marker;
    checkLaunch(launch.cwd, launch.needs, env.PATH);
    if (this.isConfined && launch.size) checkRoomForTerminal();
    const program = new Program(launch);
    const pid = await program.start(env);
    if (this.isConfined) offerToKiller(pid);
    this.byId.set(launch.id, program);
    this.attach(stream, launch.id, 0);
  }

  attach(stream: Stream, id: string, offset: number): void {
    const program = this.byId.get(id);
    if (!program) throw new Refusal('unknown', id);
    program.attach(stream, offset);
    stream.onClose = () => (program.launch.life === 'link' ? void this.forget(id) : program.detach(stream));
    if (stream.isClosed) stream.onClose();
  }

  get(id: string): Program | undefined {
    return this.byId.get(id);
  }

  /** Ends it, and drops its log. */
  async forget(id: string): Promise<void> {
    const program = this.byId.get(id);
    this.byId.delete(id);
    await program?.end();
  }

  async forgetAll({ butPersistent = false } = {}): Promise<void> {
    const doomed = [...this.byId].filter(([, { launch }]) => !(butPersistent && launch.life === 'persist'));
    await Promise.all(doomed.map(([id]) => this.forget(id)));
    await whenTreesEnded();
  }
}
