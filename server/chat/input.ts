// Lines on their way to an agent. Each is saved before it is written, and kept until the supervisor has it.
import { type Holding, UNCOUNTED } from '../memory/budget.ts';
import type { SpawnedProcess } from '../sandbox/process.ts';
import type { AgentInput } from './backend.ts';

/** Twice the largest message. A process with more than this unread is not reading. */
const MAX_UNREAD_BYTES = 64 * 1024 * 1024;
const MAX_UNREAD_LINES = 10_000;
/** The same, for a user who has no room in the memory budget. */
const TIGHT_UNREAD_LINES = 32;
/** The name under which the supervisor keeps the count of what it has had. */
const WRITER = 'chat';

export class Input {
  /** Written, or to be written as soon as there is a process. */
  private readonly released: AgentInput[];
  private readonly held: AgentInput[] = [];
  private holding?: Holding;
  private process?: SpawnedProcess;

  constructor(
    /** The count of bytes so far. */
    public end = 0,
    saved: AgentInput[] = [],
    private readonly memory = UNCOUNTED,
  ) {
    this.released = [...saved];
    this.holding = memory.hold();
    this.recount();
  }

  get isHolding(): boolean {
    return this.held.length > 0;
  }

  get unreceived(): AgentInput[] {
    return [...this.released, ...this.held];
  }

  /** False if too much is unread. */
  add(text: string): boolean {
    const maxLines = this.memory.hasRoom() ? MAX_UNREAD_LINES : TIGHT_UNREAD_LINES;
    if (this.unreadBytes > MAX_UNREAD_BYTES || this.released.length > maxLines) return false;
    const start = this.end;
    this.end += Buffer.byteLength(text);
    this.held.push({ text, start, end: this.end });
    this.recount();
    return true;
  }

  release(upTo = this.end): void {
    for (const line of this.held.splice(0, this.held.filter(({ end }) => end <= upTo).length)) {
      this.released.push(line);
      this.write(line, 0);
    }
  }

  /** What was held for a step that could not be saved never goes out. */
  dropHeld(): void {
    this.end = this.held.splice(0)[0]?.start ?? this.end;
    this.recount();
  }

  /** An earlier server may have got to any byte. */
  connect(process: SpawnedProcess): void {
    this.process = process;
    const received = process.journal?.marks.get(WRITER) ?? 0;
    this.noteReceived(received);
    for (const line of [...this.released]) this.write(line, received);
  }

  /** The process has ended, or is left to the next server. */
  close(): void {
    this.holding?.set(0);
    this.holding = undefined;
  }

  private get unreadBytes(): number {
    const oldest = this.released[0] ?? this.held[0];
    return oldest ? this.end - oldest.start : 0;
  }

  private recount(): void {
    this.holding?.set(this.unreadBytes);
  }

  private write({ text, start, end }: AgentInput, from: number): void {
    const { process } = this;
    if (!process?.input.writable) return;
    const bytes = Buffer.from(text).subarray(Math.max(0, from - start));
    const onReceived = () => this.noteReceived(end);
    if (process.journal) process.journal.write(bytes, { mark: [WRITER, end], onReceived }, () => {});
    else process.input.write(bytes, onReceived);
  }

  private noteReceived(count: number): void {
    while (this.released[0] && this.released[0].end <= count) this.released.shift();
    this.recount();
  }
}
