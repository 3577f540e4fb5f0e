// One folder's snapshots, in a git directory of Sandterm's own in the sandbox's home folder.
import { posix } from 'node:path';
import { MAX_SNAPSHOT_FILE_BYTES } from '../../protocol/chat-constants.ts';
import type { FileDiff } from '../../protocol/chat-review.ts';
import { SandtermError } from '../../protocol/errors.ts';
import { SerialQueue } from '../../queues.ts';
import type { RunningSandbox } from '../../sandbox/running.ts';
import type { ExistingSandbox } from '../../sandbox/sandbox.ts';
import { type Change, MAX_FOLDER_DEPTH, type Omitted, type Version } from './changes.ts';
import { type Bytes, GitFailure, refusal, runScript, storeScript, toText } from './shell.ts';

/** New or changed, in one snapshot. */
const MAX_FILES = 200_000;
const MAX_BYTES = 1024 ** 3;
const MAX_NESTED_DEPTH = 8;
const MAX_PATCH_BYTES = 1024 * 1024;
/** After a folder was found too large, messages do not wait to find that again for this long. */
const REST_MS = 5 * 60_000;

const SCAN = storeScript('scan.sh');
const RECORD = storeScript('record.sh');
const COMPARE = storeScript('compare.sh');
const DIFF = storeScript('diff.sh');
const PRIVATE = storeScript('private.sh');
const RESTORE = storeScript('restore.sh');
const PRUNE = storeScript('prune.sh');

const ID = /^[0-9a-f]{40}$/;
const RAW_CHANGE = /:(\d{6}) (\d{6}) ([0-9a-f]{40}) ([0-9a-f]{40}) \w\0([^\0]+)\0/g;
const EMPTY_BLOB = 'e69de29bb2d1d6434b8b29ae775ad8c2e48c5391';
const LINK_MODE = '120000';

export interface Snapshot extends Omitted {
  id: string;
}

const recordsOf = (output: Bytes) => output.split('\0').slice(0, -1);
const listOf = (records: Bytes[]) => records.map((record) => `${record}\0`).join('');
const isInside = (path: Bytes) => !/(^|\/)(\.\.?)?(\/|$)/.test(path) && path.split('/').length <= MAX_FOLDER_DEPTH + 1;

export class Snapshots {
  /** All but `diff` must run in a turn. */
  readonly turns = new SerialQueue();
  private tooLarge?: { error: SandtermError; until: number };

  constructor(
    private readonly sandbox: ExistingSandbox,
    readonly folder: string,
    /** From the home folder. */
    private readonly store: string,
    /** A folder that is never stored. */
    private readonly excluded = '',
  ) {}

  async take(): Promise<Snapshot> {
    if (this.tooLarge && Date.now() < this.tooLarge.until) throw this.tooLarge.error;
    try {
      // git gives up on a file that changes while it is read.
      return await this.takeWhole().catch((error) =>
        error instanceof GitFailure ? this.takeWhole() : Promise.reject(error),
      );
    } catch (error) {
      if ((error as SandtermError).code === 'TOO_LARGE') {
        this.tooLarge = { error: error as SandtermError, until: Date.now() + REST_MS };
      }
      throw error;
    }
  }

  /** A snapshot of these paths alone, even if they are ignored. `obstacles` are files above or below one of them. */
  async takePart(paths: Bytes[]): Promise<{ id: string; versions: Map<Bytes, Version>; obstacles: Bytes[] }> {
    const { id, unkept, obstacles } = await this.record('part', paths);
    const kept = (await this.compare('', id)).map(([path, , version]): [Bytes, Version] => [path, version]);
    return { id, versions: new Map([...kept, ...unkept]), obstacles };
  }

  async compare(before: string, after: string): Promise<Change[]> {
    if (before === after) return [];
    const versionOf = (mode?: string, blob?: string) => (Number(mode) ? `${mode} ${blob}` : null);
    return [...(await this.run(COMPARE, [before, after])).matchAll(RAW_CHANGE)]
      .map(
        ([, oldMode, mode, oldBlob, blob, path = '']): Change => [
          path,
          versionOf(oldMode, oldBlob),
          versionOf(mode, blob),
        ],
      )
      .filter(([path]) => isInside(path));
  }

  /** `after` is in the store of `other`. */
  async diff(before: Version, after: Version, other: Snapshots): Promise<FileDiff> {
    const [[oldMode, oldBlob = ''], [mode, blob = '']] = [before?.split(' ') ?? [], after?.split(' ') ?? []];
    const output = await this.run(DIFF, [oldBlob, blob, posix.basename(other.store), `${MAX_PATCH_BYTES}`]);
    const start = output.indexOf('\n@@ ');
    const isCut = output.length >= MAX_PATCH_BYTES;
    const isModeOfNote = oldMode === LINK_MODE || mode === LINK_MODE || (oldMode && mode && oldMode !== mode);
    return {
      patch: start < 0 ? '' : toText(output.slice(start + 1)),
      isBinary: (start < 0 && output.includes('\nBinary files ')) || undefined,
      isCut: isCut || undefined,
      modes: isModeOfNote ? { before: oldMode, after: mode } : undefined,
    };
  }

  /** Gives each file its second version. */
  async restore(changes: Change[]): Promise<void> {
    const privatePaths = new Set(recordsOf(await this.run(PRIVATE, [])));
    const orders = changes.flatMap(([path, , version]) => {
      if (!version) return [`D${path}`];
      const isPrivate = privatePaths.has(`./${path}`) && !version.startsWith(LINK_MODE);
      return [`W${version}\t${path}`, ...(isPrivate ? [`P${path}`] : [])];
    });
    await this.run(RESTORE, [], listOf(orders));
  }

  /** With no list, drops the whole store. */
  async prune(keptIds?: string[]): Promise<void> {
    await this.run(PRUNE, [keptIds ? 'some' : 'all'], keptIds?.map((id) => `${id}\n`).join(''));
  }

  private async takeWhole(): Promise<Snapshot> {
    let nested: Bytes[] = [];
    for (let depth = 0; ; depth++) {
      const placeholders = nested.map((folder) => `100644 ${EMPTY_BLOB}\t${folder}.sandterm-placeholder`);
      const [last = '', ...entries] = recordsOf(await this.run(SCAN, [this.excluded], listOf(placeholders)));
      const pathsWith = (isIgnored: boolean) =>
        entries.filter((entry) => entry.startsWith('!') === isIgnored).map((entry) => entry.slice('XY '.length));
      const [ignored, changed] = [pathsWith(true), pathsWith(false)];
      if (changed.length > MAX_FILES) throw refusal('tooMany');
      if (!changed.length && ID.test(last)) return { id: last, ignored, unkept: [] };
      nested = changed.filter((path) => path.endsWith('/'));
      if (nested.length && depth < MAX_NESTED_DEPTH) continue;
      const { id, unkept } = await this.record('whole', changed.filter(isInside));
      return { id, unkept, ignored: [...ignored, ...nested] };
    }
  }

  /** The script's records: C the snapshot, B an obstacle, U an unreadable file, L a large one, and S the stamp of that. */
  private async record(extent: 'whole' | 'part', paths: Bytes[]) {
    const { disk } = this.sandbox;
    disk.checkWritable();
    const roomBytes = Math.min(MAX_BYTES, ((disk.limitBytes ?? Infinity) - (disk.usedBytes ?? 0)) / 2);
    const args = [extent, `${MAX_SNAPSHOT_FILE_BYTES}`, `${Math.floor(roomBytes / 1024)}`];
    const records = recordsOf(await this.run(RECORD, args, listOf(paths.map((path) => `./${path}`))));
    const valuesOf = (letter: string) => records.filter(([first]) => first === letter).map((record) => record.slice(1));
    const pathsOf = (letter: string) => valuesOf(letter).map((path) => path.slice('./'.length));
    const [[id = ''], stamps] = [valuesOf('C'), valuesOf('S')];
    if (!ID.test(id)) throw new GitFailure('it named no snapshot');
    const unkept: Omitted['unkept'] = [
      ...pathsOf('L').map((path, index): [Bytes, string] => [path, `!${stamps[index]}`]),
      ...pathsOf('U').map((path): [Bytes, string] => [path, '!']),
    ];
    return { id, unkept: unkept.filter(([path]) => isInside(path)), obstacles: pathsOf('B') };
  }

  private run(script: string, args: string[], input: Bytes = ''): Promise<Bytes> {
    return runScript(this.running, script, [this.store, this.folder, `${input.length}`, ...args], input);
  }

  private get running(): RunningSandbox {
    const { running } = this.sandbox;
    if (!running) throw new SandtermError('SANDBOX_STOPPED', 'The sandbox was stopped.');
    return running;
  }
}
