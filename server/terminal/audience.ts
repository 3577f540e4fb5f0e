// A terminal's viewers: whose window sets the size, and whose input is whose.
import { SandtermError } from '../protocol/errors.ts';
import { describeRecording } from '../protocol/recording-notice.ts';
import type { Size, TerminalServerFrame } from '../protocol/terminal.ts';
import type { Tap } from '../recordings/tap.ts';
import { Input, type Writer } from './input.ts';
import type { Run } from './run.ts';
import type { Viewer } from './viewer.ts';

const MAX_VIEWERS_PER_TERMINAL = 100;
/** A pong counts the input before its ping if the supervisor confirms that in this time, and goes without otherwise. */
const PONG_PATIENCE_MS = 250;
const STALLED =
  'The program is not reading its input, and the server has no room for more. Further keys wait. Closing the terminal ends it.';

export class Audience {
  /** In the order in which they last typed, the latest first; then those who have not. */
  viewers: Viewer[] = [];
  /** That of the newest run. */
  input = new Input();
  private readonly writers = new Map<Viewer, Writer>();
  /** How many pongs each viewer is owed. */
  private readonly pings = new Map<Viewer, number>();

  constructor(
    private readonly terminalId: string,
    private readonly tap: Pick<Tap, 'notice'>,
  ) {}

  /** The size that the writer who typed last wants. */
  get wantedSize(): Size | undefined {
    return this.viewers.find(({ identity, wantedSize }) => !identity.readOnly && wantedSize)?.wantedSize;
  }

  beginRun(): void {
    this.input = new Input((sender) =>
      this.viewers
        .find(({ peer }) => peer === sender)
        ?.tell({ type: 'error', code: 'LIMIT_REACHED', message: STALLED }),
    );
    for (const [viewer, { client }] of this.writers) this.writers.set(viewer, this.input.writerFor(client));
  }

  add(viewer: Viewer, given?: string): void {
    const client = viewer.identity.readOnly ? undefined : given;
    // Input still on its way over the client's old socket must not arrive after the count was told.
    const old = this.viewers.find((other) => client && this.writers.get(other)?.client === client);
    old?.peer.close(1000, 'The same client connected again.');
    // Guests cannot crowd out the owner.
    const peers = this.viewers.filter(({ identity }) => identity.guest === viewer.identity.guest);
    if (peers.length >= MAX_VIEWERS_PER_TERMINAL) {
      throw new SandtermError('LIMIT_REACHED', `This terminal has ${peers.length} viewers, which is the limit.`);
    }
    this.viewers = [...this.viewers, viewer];
    this.writers.set(viewer, this.input.writerFor(client));
  }

  remove(viewer: Viewer): void {
    this.viewers = this.viewers.filter((other) => other !== viewer);
    this.writers.delete(viewer);
  }

  noteTyping(viewer: Viewer): void {
    if (this.viewers[0] !== viewer) this.viewers = [viewer, ...this.viewers.filter((other) => other !== viewer)];
  }

  addInput(viewer: Viewer, bytes: Uint8Array): void {
    const writer = this.writers.get(viewer);
    if (writer) this.input.add(bytes, writer, viewer.peer);
  }

  tell(frame: TerminalServerFrame): void {
    for (const viewer of this.viewers) viewer.tell(frame);
  }

  /** One who waits is told with `attached`. */
  tellRecording(): void {
    const frame = { type: 'recording', recording: this.tap.notice } as const;
    for (const viewer of this.viewers.filter(({ isWaiting }) => !isWaiting)) {
      this.warnOfRecording(viewer);
      viewer.tell(frame);
    }
  }

  resized(size: Size): void {
    for (const viewer of this.viewers) viewer.resized(size);
  }

  /** The count that it is told is one that it may rely on, so input which is on its way is waited for. */
  greet(viewer: Viewer, run: Run): void {
    this.writers.get(viewer)?.afterConfirmation(() => {
      if (!viewer.isWaiting) return;
      this.announce(viewer, run.size);
      viewer.begin(run.size, run.paint, run.isBlank ? undefined : run.screen.readyExtent);
    });
  }

  announce(viewer: Viewer, size: Size): void {
    const [writer, { readOnly }] = [this.writers.get(viewer), viewer.identity];
    if (!writer) return;
    const state = { ...size, readOnly, ...this.input.countOf(writer), recording: this.tap.notice };
    viewer.tell({ type: 'attached', terminalId: this.terminalId, ...state });
    this.warnOfRecording(viewer);
  }

  /** A client from before recordings ignores their frames, and shows warnings. */
  private warnOfRecording(viewer: Viewer): void {
    const { notice } = this.tap;
    if (notice && !viewer.showsRecording)
      viewer.tell({ type: 'error', code: 'RECORDED', message: describeRecording(notice) });
  }

  answerPing(viewer: Viewer): void {
    const [writer, owed = 0] = [this.writers.get(viewer), this.pings.get(viewer)];
    if (!writer) return;
    this.pings.set(viewer, owed + 1);
    if (owed > 0) return;
    const answer = () => {
      clearTimeout(timer);
      const pong = { type: 'pong', inputBytes: writer.base + writer.confirmed } as const;
      for (let left = this.pings.get(viewer) ?? 0; left > 0; left--) viewer.tell(pong);
      this.pings.delete(viewer);
    };
    const timer = setTimeout(answer, PONG_PATIENCE_MS);
    writer.afterConfirmation(answer);
  }
}
