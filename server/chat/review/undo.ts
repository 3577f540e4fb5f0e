// Puts files back as they were before a message. All of them are checked before any is touched.
import type { RequestOf } from '../../protocol/chat.ts';
import { UNDONE } from '../../protocol/chat-constants.ts';
import type { ChangedFile } from '../../protocol/chat-review.ts';
import { SandtermError, userError } from '../../protocol/errors.ts';
import type { StoredChat } from '../chat.ts';
import type { Recorder } from '../recorder.ts';
import {
  CHANGED_SINCE,
  type Change,
  describeChange,
  fileOf,
  isCovered,
  isKept,
  type NetChange,
  parentsOf,
  pathIn,
  sumOf,
} from './changes.ts';
import { countOf, nameSome } from './notes.ts';
import { type Bytes, toBytes } from './shell.ts';
import type { Snapshots } from './snapshots.ts';
import { insertStep, type Step, type Steps } from './steps.ts';

const NAMED_IN_MESSAGE = 5;
/** A version that no file has. */
const UNKNOWN = `100644 ${'0'.repeat(40)}`;

/** What an undo does in one folder. `snapshotId` holds the files as they are before it. */
interface Part {
  store: Snapshots;
  snapshotId: string;
  changes: Change[];
}

interface Plan {
  parts: Part[];
  files: ChangedFile[];
  /** Not even `force` restores these. */
  skipped: ChangedFile[];
}

export interface UndoContext {
  recorder: Recorder;
  chat: StoredChat;
  steps: Steps;
  storeOf(folder: string): Snapshots;
  checkIdle(): void;
}

/** A snapshot shows what changed during a step, and not who changed it. */
async function doubtsOf(step: Step, steps: Steps): Promise<(file: Bytes) => string | undefined> {
  if (step.isUncertain) return () => 'Perhaps changed by someone else, or by another chat';
  const beside = step.files.length ? await steps.beside(step) : [];
  const shared = new Set(beside.flatMap(({ folder, files }) => files.map(([path]) => fileOf(folder, path))));
  // What these changed is not known, or not yet.
  const busyFolders = beside.filter(({ after }) => !after).map(({ folder }) => `${toBytes(folder)}/`);
  return (file) =>
    shared.has(file) || busyFolders.some((folder) => file.startsWith(folder))
      ? 'Changed while another chat ran in this folder, perhaps by that chat'
      : undefined;
}

async function planIn(store: Snapshots, wanted: NetChange[], cwd: string, plan: Plan): Promise<void> {
  const byPath = new Map(wanted.map((change) => [pathIn(store.folder, change.file), change]));
  const { id, versions, obstacles } = await store.takePart([...byPath.keys()]);
  const staying = new Set(obstacles.filter((path) => byPath.get(path)?.before !== null || !isKept(versions.get(path))));
  const occupied = new Set([...staying].flatMap(parentsOf));
  const changes: Change[] = [];
  for (const [path, change] of byPath) {
    const now = versions.get(path) ?? null;
    if (now === change.before) continue;
    const file = describeChange(change, cwd);
    const isBlocked = change.before && (occupied.has(path) || parentsOf(path).some((parent) => staying.has(parent)));
    if (isBlocked || !isKept(now)) {
      plan.skipped.push({ ...file, conflict: 'A file that no snapshot holds is in its way' });
    } else {
      plan.files.push({ ...file, conflict: now === change.after ? change.doubt : CHANGED_SINCE });
      changes.push([path, now, change.before]);
    }
  }
  if (changes.length) plan.parts.push({ store, snapshotId: id, changes });
}

/** It is stored before it is done, so that whatever it overwrites can be had back even if the server dies meanwhile. */
async function carryOut({ parts, files }: Plan, { chat, steps, recorder }: UndoContext): Promise<string> {
  const chatId = chat.record.id;
  const names = nameSome(
    files.map(({ path }) => path),
    NAMED_IN_MESSAGE,
  );
  const message = chat.add({ role: 'system', code: UNDONE, text: `Undid the changes to ${countOf(files)}: ${names}` });
  recorder.write(
    parts.map(({ store: { folder }, snapshotId: before, changes: files }) =>
      insertStep({ chatId, kind: 'undo', folder, before, after: before, files, endedAt: Date.now() }),
    ),
  );
  await recorder.saved();
  let failure: SandtermError<string> | undefined;
  for (const { store, changes } of parts) {
    try {
      await store.restore(changes);
    } catch (error) {
      failure = userError(error);
      const left = await store.takePart(changes.map(([path]) => path)).catch(() => undefined);
      const done = changes.map(([path, was]): Change => [path, was, left?.versions.get(path) ?? null]);
      // Where even that is unknown, the chat's changes must stay on the list.
      const files = left
        ? done.filter(([, was, now]) => was !== now)
        : changes.map(([path, was]): Change => [path, was, UNKNOWN]);
      const step = (await steps.undos(store.folder)).at(-1);
      if (step) await steps.update(step.id, { files, after: left?.id ?? null });
    }
  }
  if (!failure) return message.id;
  const text = `The undo did not finish, so some of those files may not be back. ${failure.message}`;
  chat.add({ role: 'error', code: failure.code, text });
  throw new SandtermError(failure.code, text);
}

/** Call it in a turn of each store that the steps have. */
export async function undo(steps: Step[], request: RequestOf<'chat.undo'>, context: UndoContext) {
  const { cwd } = context.chat.record;
  const paths = request.paths && new Set(request.paths);
  const doubts = await Promise.all(steps.map((step) => doubtsOf(step, context.steps)));
  const wanted = sumOf(steps, (step) => (file) => doubts[steps.indexOf(step)]?.(file)).filter(
    (change) => paths?.has(describeChange(change, cwd).path) ?? true,
  );
  const skipped = wanted.filter((change) => !isCovered(change)).map((change) => describeChange(change, cwd));
  const plan: Plan = { parts: [], files: [], skipped };
  const covered = wanted.filter(isCovered);
  for (const folder of new Set(covered.map(({ folders }) => folders[0]))) {
    await planIn(
      context.storeOf(folder),
      covered.filter(({ folders }) => folders[0] === folder),
      cwd,
      plan,
    );
  }
  const { files } = plan;
  if (request.dryRun) return { files, skipped };
  const conflicts = [...files, ...skipped].filter(({ conflict }) => conflict).map(({ path }) => path);
  if (conflicts.length && !request.force) {
    throw new SandtermError(
      'CONFLICT',
      `Nothing was undone, since someone else may have changed ${nameSome(conflicts)}.`,
    );
  }
  context.checkIdle();
  return { files, skipped, undoMessageId: files.length ? await carryOut(plan, context) : undefined };
}
