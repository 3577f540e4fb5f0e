// The files that a user has open or has changed. What is not saved outlives the editor, the panel and a reload.
import { batch, signal } from '@preact/signals';
import { Files } from '../../client/files.ts';
import type { SandtermError } from '../../client/protocol.ts';
import type { Host } from '../host.ts';
import { storageOf } from '../session/storage.ts';

interface Draft {
  text: string;
  /** Of the file that the text was made from. */
  version: string;
}

export class EditedFile {
  /** Undefined until it is read. */
  readonly text = signal<string | undefined>(undefined);
  readonly isSaving = signal(false);
  /** The file in the sandbox is no longer the one that the changes were made to. */
  readonly isOutdated = signal(false);
  /** The browser had no room for the draft. */
  readonly isAtRisk = signal(false);
  readonly problem = signal<SandtermError<string> | undefined>(undefined);
  /** What the sandbox has, as far as is known. */
  private readonly savedText = signal<string | undefined>(undefined);
  private version = '';
  private reading = new AbortController();

  constructor(
    readonly path: string,
    private readonly files: Files,
    private readonly keep: (draft: Draft | undefined) => boolean,
    draft?: Draft,
  ) {
    if (draft) [this.text.value, this.version] = [draft.text, draft.version];
  }

  get isChanged(): boolean {
    return this.text.value !== this.savedText.value;
  }

  change(text: string): void {
    this.text.value = text;
    this.isAtRisk.value = !this.keep(this.isChanged ? { text, version: this.version } : undefined);
  }

  /** Changes stay, unless they are to be discarded. */
  async read({ discard = false } = {}): Promise<void> {
    if (this.isSaving.value) return;
    this.reading.abort();
    this.reading = new AbortController();
    this.problem.value = undefined;
    const { signal } = this.reading;
    try {
      const { text, version } = await this.files.readText(this.path, signal);
      if (signal.aborted) return;
      const own = !discard && this.isChanged ? this.text.value : undefined;
      if (own === undefined || own === text || version === this.version) this.settle(text, version, own ?? text);
      else [this.isOutdated.value, this.savedText.value] = [true, undefined];
    } catch (error) {
      if (!signal.aborted) this.problem.value = error as SandtermError<string>;
    }
  }

  async save({ overwrite = false } = {}): Promise<void> {
    const text = this.text.value;
    if (text === undefined || this.isSaving.value || !(this.isChanged || overwrite)) return;
    this.reading.abort();
    this.isSaving.value = true;
    this.problem.value = undefined;
    try {
      const version = await this.files.saveText(this.path, text, overwrite ? undefined : this.version);
      // Typing may have gone on meanwhile.
      this.settle(text, version, this.text.value ?? text);
    } catch (error) {
      const problem = error as SandtermError<string>;
      if (problem.code === 'CONFLICT' && !overwrite) this.isOutdated.value = true;
      else this.problem.value = problem;
      // Even a save that seems to have failed may have arrived.
      this.savedText.value = undefined;
      this.change(this.text.value ?? text);
    }
    this.isSaving.value = false;
  }

  private settle(savedText: string, version: string, text: string): void {
    batch(() => {
      this.savedText.value = savedText;
      this.version = version;
      this.isOutdated.value = false;
      this.change(text);
    });
  }
}

export class Edits {
  readonly files;
  /** The paths of the files with changes that are not saved. */
  readonly unsaved;
  /** The path of the file in the editor. */
  readonly shown;
  private readonly storage;
  private readonly known = new Map<string, EditedFile>();

  constructor({ api, me, signal }: Host) {
    this.files = new Files(api);
    this.storage = storageOf(me);
    this.unsaved = this.storage.signal<string[]>('edits:unsaved', []);
    this.shown = this.storage.signal<string | undefined>('edits:shown', undefined);
    // Drafts end with the window, and a page cannot tell closing from reloading.
    addEventListener('beforeunload', (event) => this.unsaved.value.length > 0 && event.preventDefault(), { signal });
  }

  of(path: string): EditedFile {
    let file = this.known.get(path);
    if (!file) {
      // One that was forgotten no longer speaks for its path.
      const keep = (draft?: Draft): boolean => this.known.get(path) !== file || this.keep(path, draft);
      file = new EditedFile(path, this.files, keep, this.storage.get<Draft>(`edits:draft:${path}`));
      this.known.set(path, file);
    }
    return file;
  }

  close(file: EditedFile, { discard = false } = {}): void {
    this.shown.value = undefined;
    if (!discard && (file.isChanged || file.isSaving.value)) return;
    this.known.delete(file.path);
    this.keep(file.path, undefined);
  }

  private keep(path: string, draft: Draft | undefined): boolean {
    const paths = this.unsaved.value;
    if (paths.includes(path) !== !!draft) {
      this.unsaved.value = draft ? [...paths, path] : paths.filter((each) => each !== path);
    }
    return this.storage.set(`edits:draft:${path}`, draft);
  }
}

const bySignIn = new WeakMap<AbortSignal, Edits>();

export function editsOf(host: Host): Edits {
  const edits = bySignIn.get(host.signal) ?? new Edits(host);
  bySignIn.set(host.signal, edits);
  return edits;
}
