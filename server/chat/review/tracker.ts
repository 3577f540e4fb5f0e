// Takes a chat's snapshots before and after each run, and keeps what lies between. None of it can fail a run.
import { MAX_CHANGED_FILES } from '../../protocol/chat-constants.ts';
import { SandtermError } from '../../protocol/errors.ts';
import { within } from '../../sandbox/waits.ts';
import type { AgentKeeper } from '../agent-keeper.ts';
import type { StoredChat } from '../chat.ts';
import type { ChatRun } from '../chat-run.ts';
import type { ConversationContext } from '../context.ts';
import { describeChange, sumOf, withOmitted } from './changes.ts';
import { withUndoNote } from './notes.ts';
import type { Snapshot, Snapshots } from './snapshots.ts';
import { type Step, type Steps, saveRunChanges } from './steps.ts';

/** How long a message, or the end of a run, waits for its snapshot, and from when it says so. */
const PATIENCE_MS = 15_000;
const NOTICE_AFTER_MS = 1000;
const NAMED_PATHS = 5;

const NOTICE = 'Taking a snapshot of the folder, for undo…';
const TOO_SLOW = `The snapshot took over ${PATIENCE_MS / 1000} seconds, so the run went ahead without it.`;
const TOO_MANY = `The run changed over ${MAX_CHANGED_FILES.toLocaleString('en')} files. List those that need no undo in a .gitignore.`;

type Context = Pick<ConversationContext, 'review' | 'sandbox' | 'recorder' | 'memory' | 'explain'>;

/** The conversation, as it is at each moment. */
interface Tracked {
  readonly chat: StoredChat;
  readonly keeper: Pick<AgentKeeper, 'closing' | 'resuming'>;
  readonly run?: ChatRun;
}

export class RunTracker {
  readonly steps: Steps;
  /** The last run that went ahead without its snapshot. */
  private uncovered?: ChatRun;
  private starting?: { run: ChatRun; ready: Promise<unknown>; hurry(): void };
  private ending?: { run: ChatRun; done: Promise<unknown> };

  constructor(
    private readonly tracked: Tracked,
    private readonly context: Context,
  ) {
    this.steps = context.review.stepsOf(tracked.chat.record, context.memory);
  }

  /** Resolves when the run may have its message. Never rejects. */
  before(run: ChatRun): Promise<unknown> {
    if (this.starting?.run === run) return this.starting.ready;
    let hurry = () => {};
    const hurried = new Promise<void>((resolve) => {
      hurry = resolve;
    });
    const ready = Promise.race([hurried, this.begin(run).catch(this.report)]);
    this.starting = { run, ready, hurry };
    return ready;
  }

  /** The agent has begun by itself, so the folder is changing already, and the message need not wait. */
  hurry(): void {
    this.starting?.hurry();
  }

  /** The message as the agent gets it. */
  async prompt(run: ChatRun, text: string): Promise<string> {
    // A command must stand alone.
    if (text.trimStart().startsWith('/')) return text;
    return withUndoNote(text, await this.steps.takeUntold(run.id), this.chat.record.cwd);
  }

  /**
   * Resolves when clients may hear that the run has ended: after its snapshot, so that what they do to the files from
   * then on is not taken for the run's. Never rejects.
   */
  after(run: ChatRun): Promise<unknown> {
    if (this.ending?.run !== run) {
      const releaseSandbox = this.context.sandbox.activity.hold('waiting');
      this.ending = { run, done: this.end(run).catch(this.report).finally(releaseSandbox) };
    }
    return this.waitFor(this.ending.done, run);
  }

  /** For a user's request. Waits for the last run's snapshot, and makes up for any that could not be taken. */
  async catchUp(startSandbox: () => Promise<unknown>): Promise<void> {
    await this.ending?.done;
    const missed = async () =>
      (await this.steps.open()).filter(({ kind, runId }) => kind === 'run' && runId !== this.tracked.run?.id);
    for (const { id, folder } of await missed()) {
      await startSandbox();
      const store = this.storeOf(folder);
      await store.turns.add(async () => {
        const step = (await missed()).find((each) => each.id === id);
        if (step) await this.close(step, store, () => store.take());
      });
    }
  }

  private get chat() {
    return this.tracked.chat;
  }

  private storeOf(folder: string): Snapshots {
    return this.context.review.stores.of(this.chat.record.userId, folder);
  }

  private readonly report = (error: unknown): string =>
    this.context.review.isClosed || this.chat.isDeleted ? '' : (this.context.explain(error).error ?? '');

  private waitFor<Result>(snapshot: Promise<Result>, run: ChatRun): Promise<Result | undefined> {
    const notice = setTimeout(() => {
      if (this.tracked.run === run && (!run.isUnderWay || run.ending)) run.report({ message: NOTICE });
    }, NOTICE_AFTER_MS);
    return within(PATIENCE_MS, snapshot).finally(() => clearTimeout(notice));
  }

  private async begin(run: ChatRun): Promise<void> {
    const { userId, cwd: folder } = this.chat.record;
    const [store, isUnasked] = [this.storeOf(folder), run.isUnderWay];
    const step = { kind: 'run', runId: run.id, folder } as const;
    let isLate = false;
    let adding: Promise<void> | undefined;
    const taking = store.turns.add(async () => {
      // An earlier server may have taken it.
      if (isLate || this.chat.isDeleted || (await this.steps.list(run.id)).length) return true;
      const startedAt = Date.now();
      await this.context.review.stores.register(userId, folder);
      const snapshot = await store.take();
      for (const open of await this.steps.open()) {
        const isGap = open.kind === 'gap';
        if (isGap && (!isUnasked || open.folder !== folder)) await this.steps.delete(open.id);
        else if (open.folder === folder)
          await this.close({ ...open, runId: open.runId ?? run.id }, store, async () => snapshot);
      }
      const { id: before, ...omitted } = snapshot;
      if (!isLate) adding = this.steps.add({ ...step, before, omitted, startedAt });
      await adding;
      return true;
    });
    const problem = await this.waitFor(taking, run).then((isDone) => (isDone ? undefined : TOO_SLOW), this.report);
    isLate = true;
    if (!problem || adding) return adding;
    this.uncovered = run;
    await this.steps.add({ ...step, problem });
  }

  private async end(run: ChatRun): Promise<void> {
    const { userId, cwd: folder } = this.chat.record;
    const [store, endedAt] = [this.storeOf(folder), Date.now()];
    const { closing, resuming } = this.tracked.keeper;
    const look = async () => {
      const step = (await this.steps.list(run.id)).find(({ kind }) => kind === 'run');
      if (!step) return;
      if (!run.isUnderWay) return this.steps.delete(step.id);
      await this.steps.update(step.id, { endedAt });
      // A process that is being closed may still write, and one that is being found again has no sandbox yet.
      await Promise.all([closing, resuming]);
      if (!step.omitted || !this.context.sandbox.running) return this.announce(step);
      const snapshot = await this.close(step, store, () => store.take(), endedAt + PATIENCE_MS);
      if (!snapshot || !this.chat.hasBackgroundWork) return;
      const { id: before, ...omitted } = snapshot;
      await this.steps.add({ kind: 'gap', folder, before, omitted });
    };
    // A run that went without its snapshot must not wait for that now.
    await (this.uncovered === run ? look() : store.turns.add(look));
    this.context.review.stores.prune(userId);
  }

  /** If the snapshot fails, the step stays open for a later one. */
  private async close(
    step: Step,
    store: Snapshots,
    take: () => Promise<Snapshot>,
    /** A snapshot that is done later may hold what others did after the step. */
    deadline = 0,
  ): Promise<Snapshot | undefined> {
    let snapshot: Snapshot | undefined;
    let fields: Partial<Step>;
    try {
      snapshot = await take();
      const isUncertain = step.isUncertain || Date.now() > deadline;
      const changed = await store.compare(step.before ?? '', snapshot.id);
      // An undo can come while a command runs in the background, and is not that command's work.
      const undos = await this.steps.undos(step.folder, step.id);
      const undone = new Set(undos.flatMap(({ files }) => files.map(([path]) => path)));
      const files = withOmitted(changed, step.omitted ?? snapshot, snapshot).filter(([path]) => !undone.has(path));
      if (files.length > MAX_CHANGED_FILES) throw new SandtermError('TOO_LARGE', TOO_MANY);
      fields = { after: snapshot.id, omitted: null, files, problem: null, isUncertain, endedAt: Date.now() };
    } catch (error) {
      fields = { problem: this.report(error), ...(snapshot && { before: null, omitted: null }) };
    }
    if (fields.files?.length === 0) await this.steps.delete(step.id);
    else await this.steps.update(step.id, { ...fields, runId: step.runId });
    if (step.kind === 'run') await this.announce(step);
    return snapshot;
  }

  /** A run that used no tool has changed nothing, and so there is nothing to miss. */
  private async announce(step: Step): Promise<void> {
    const { chatId } = step;
    const runId = step.runId as string;
    const steps = await this.steps.list(runId);
    const unknown = steps.find(({ kind, after }) => kind === 'run' && !after);
    const net = sumOf(steps);
    const firstPaths = net.slice(0, NAMED_PATHS).map((change) => describeChange(change, this.chat.record.cwd).path);
    const known = net.length ? { files: net.length, firstPaths } : undefined;
    const isMissed = !!unknown && (await this.steps.hasUsedTools(unknown));
    if (unknown && !isMissed) await this.steps.delete(unknown.id);
    const changes = isMissed ? { ...known, problem: unknown.problem || undefined } : known;
    // One that was open when it ended may have been shown as not yet known.
    if (!changes && !step.endedAt) return;
    if (this.tracked.run?.id === runId) {
      this.tracked.run.changes = changes;
      return;
    }
    this.context.recorder.write([saveRunChanges(runId, changes)]);
    this.context.recorder.tell({ type: 'run.changes', chatId, runId, changes });
  }
}
