// The side panel that browses the workspace, with uploads, downloads and an editor.
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Host } from '../host.ts';
import { droppedIn } from '../terminal/drop.ts';
import { Button } from '../ui/Button.tsx';
import { copyOnGesture } from '../ui/copy.ts';
import { lazy } from '../ui/lazy.tsx';
import { type Conflict, ConflictDialog, type Resolution } from './ConflictDialog.tsx';
import { editsOf } from './edits.ts';
import { FileList } from './FileList.tsx';
import { trailOf, useFolder } from './folder.ts';
import { pickFolder } from './folder-contents.ts';
import { childOf, nameOf, visibleName } from './format.ts';
import { type Uploadable, uploadFiles } from './upload.ts';
import './files.css';

const Editor = lazy(async () => (await import('./editor/Editor.tsx')).Editor);

export function FilesPanel({ host, onClose }: { host: Host; onClose(): void }) {
  const edits = editsOf(host);
  const { files } = edits;
  const { shown, problem, setProblem, filter, setFilter, isLoading, open, refresh } = useFolder(files, host.events);
  const [isDropping, setDropping] = useState(false);
  const [conflict, setConflict] = useState<Conflict>();
  const picker = useRef<HTMLInputElement>(null);
  const panel = useRef<HTMLElement>(null);
  useLayoutEffect(() => {
    // When a reload brings the panel back, the focus belongs to the terminal.
    if (navigator.userActivation?.isActive) panel.current?.focus();
  }, []);

  const { upload: canUpload, download: canDownload } = host.me.files ?? {};
  const workspace = host.me.sandbox?.workspace ?? '/';
  const folder = shown?.path ?? workspace;
  const trail = trailOf(workspace, folder);
  const entries = shown?.entries.filter(({ name }) => name.toLowerCase().includes(filter.toLowerCase())) ?? [];
  const edited = canDownload && edits.shown.value ? edits.of(edits.shown.value) : undefined;
  const report = (error: Error) => setProblem(error.message);

  function goTo(path: string, from?: string) {
    // The focused row is about to go, and an empty folder has no other.
    panel.current?.focus();
    open(path, from);
  }

  async function upload(chosen: Uploadable[]) {
    // Afresh, since programs in the sandbox change the folder too.
    const present = new Set((await files.list(folder)).entries.map(({ name }) => name));
    const taken = chosen.filter(({ name }) => present.has(name));
    const names = taken.map(({ name }) => name);
    const hasFolder = taken.some((item) => !(item instanceof File));
    const resolution = names.length
      ? await new Promise<Resolution>((onAnswer) => setConflict({ names, hasFolder, onAnswer }))
      : 'skip';
    setConflict(undefined);
    if (resolution === 'cancel') return;
    const wanted = chosen.filter(({ name }) => resolution !== 'skip' || !present.has(name));
    const ifExists = (name: string) => (resolution !== 'skip' && present.has(name) ? resolution : 'refuse');
    await uploadFiles(host, wanted, { folder, ifExists });
  }

  function onDrag(event: DragEvent) {
    if (!event.dataTransfer?.types.includes('Files')) return;
    event.preventDefault();
    event.stopPropagation();
    setDropping(event.type === 'dragover');
    if (event.type === 'drop') upload(droppedIn(event.dataTransfer)).catch(report);
  }

  function onPick({ currentTarget: input }: { currentTarget: HTMLInputElement }) {
    upload([...(input.files ?? [])]).catch(report);
    input.value = '';
  }

  function onKeyDown({ key, target }: KeyboardEvent) {
    if (key === 'Escape' && !filter) onClose();
    if (key === 'Backspace' && target === panel.current) goUp();
  }

  function goUp() {
    const parent = trail.at(-2);
    if (parent) goTo(parent.path, trail.at(-1)?.name);
  }

  function download(path: string) {
    setProblem('');
    files.download(path).catch(report);
  }

  function edit(path: string) {
    setProblem('');
    edits.shown.value = path;
  }

  function closeEditor(options?: { discard: boolean }) {
    if (edited) edits.close(edited, options);
    refresh();
  }

  function copyPath(name: string) {
    copyOnGesture(childOf(folder, name));
    host.notify('Copied the path.');
  }

  return (
    <>
      <section
        ref={panel}
        class={isDropping ? 'files dropping' : 'files'}
        aria-label="Workspace"
        aria-busy={isLoading}
        tabIndex={-1}
        onKeyDown={onKeyDown}
        onDragOver={onDrag}
        onDragLeave={onDrag}
        onDrop={onDrag}
      >
        <div class="files-head">
          <h2>Files</h2>
          {isLoading && <span class="spinner" />}
          {canUpload && <Button icon="upload" label="Upload files" onClick={() => picker.current?.click()} />}
          {canUpload && (
            <Button
              icon="folder"
              label="Upload a folder"
              onClick={() => pickFolder((picked) => upload([picked]).catch(report))}
            />
          )}
          {canDownload && <Button icon="download" label="Download this folder" onClick={() => download(folder)} />}
          <Button icon="refresh" label="Refresh" onClick={refresh} />
          <Button icon="close" label="Close files" onClick={onClose} />
          <input ref={picker} type="file" multiple hidden onChange={onPick} />
        </div>
        <nav class="files-trail" aria-label="Folders above">
          {trail.map(({ name, path }, index) => (
            <button
              key={path}
              type="button"
              aria-current={index === trail.length - 1 ? 'location' : undefined}
              onClick={() => goTo(path, trail[index + 1]?.name)}
            >
              <bdi>{visibleName(name)}</bdi>
            </button>
          ))}
        </nav>
        <input
          type="search"
          class="files-filter"
          aria-label="Filter by name"
          placeholder="Filter by name"
          value={filter}
          onInput={({ currentTarget }) => setFilter(currentTarget.value)}
        />
        {canDownload && edits.unsaved.value.length > 0 && (
          <p class="files-note files-unsaved">
            Not saved:
            {edits.unsaved.value.map((path) => (
              <Button key={path} icon="edit" title={visibleName(path)} onClick={() => edit(path)}>
                <bdi class="files-name">{nameOf(path)}</bdi>
              </Button>
            ))}
          </p>
        )}
        {problem && (
          <p class="files-note error" role="alert">
            {problem}
          </p>
        )}
        {shown?.truncated && (
          <p class="files-note muted">Only {shown.entries.length.toLocaleString()} of its entries are listed.</p>
        )}
        {shown && !entries.length && (
          <p class="files-note muted">
            {filter
              ? 'No name matches.'
              : `This folder is empty.${canUpload ? ' Drop files or folders here to upload them.' : ''}`}
          </p>
        )}
        {shown && (
          <FileList
            key={folder}
            entries={entries}
            startAt={shown.from}
            onOpen={(name) => goTo(childOf(folder, name))}
            onUp={goUp}
            onCopyPath={copyPath}
            onRead={canDownload ? (name) => edit(childOf(folder, name)) : undefined}
            onDownload={canDownload ? (name) => download(childOf(folder, name)) : undefined}
          />
        )}
      </section>
      {conflict && <ConflictDialog {...conflict} />}
      {edited && (
        <Editor
          key={edited.path}
          file={edited}
          isReadOnly={!canUpload}
          onDownload={() => {
            edits.close(edited);
            download(edited.path);
          }}
          onClose={closeEditor}
        />
      )}
    </>
  );
}
