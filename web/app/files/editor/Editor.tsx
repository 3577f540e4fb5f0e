// One text file, in a dialog, to read or to change.
import { openSearchPanel } from '@codemirror/search';
import type { EditorView } from '@codemirror/view';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { isTouch } from '../../preferences.ts';
import { Button } from '../../ui/Button.tsx';
import { confirm } from '../../ui/confirm.tsx';
import { Dialog } from '../../ui/Dialog.tsx';
import type { EditedFile } from '../edits.ts';
import { nameOf } from '../format.ts';
import { createView } from './view.ts';
import './editor.css';

interface EditorProps {
  file: EditedFile;
  isReadOnly: boolean;
  onDownload(): void;
  onClose(options?: { discard: boolean }): void;
}

export function Editor(props: EditorProps) {
  const { file, onDownload, onClose } = props;
  useLayoutEffect(() => void file.read(), [file]);
  const problem = file.problem.value;
  const isRead = file.text.value !== undefined;
  const actions = !isRead && problem && (
    <>
      <Button onClick={() => file.read()}>Try again</Button>
      {['TOO_LARGE', 'INVALID_REQUEST'].includes(problem.code) && (
        <Button variant="primary" icon="download" onClick={onDownload}>
          Download
        </Button>
      )}
    </>
  );
  return (
    <Dialog title={nameOf(file.path)} onClose={() => onClose()} actions={actions}>
      {isRead && <Text {...props} />}
      {!isRead && (problem ? <p role="alert">{problem.message}</p> : <p role="status">Opening…</p>)}
    </Dialog>
  );
}

function Text({ file, isReadOnly, onClose }: EditorProps) {
  const slot = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>(undefined);
  const textInView = useRef<string>(undefined);
  const { path, isChanged, isOutdated, isSaving, isAtRisk, problem } = file;
  const text = file.text.value ?? '';
  // On a phone, the keyboard would cover what the user came to read.
  const focus = () => isTouch.value || view.current?.focus();

  useLayoutEffect(() => {
    if (!slot.current || file.text.value === textInView.current) return;
    const onChange = (typed: string) => {
      textInView.current = typed;
      file.change(typed);
    };
    view.current?.destroy();
    textInView.current = text;
    view.current = createView(slot.current, { path, text, isReadOnly, onChange });
    // After the dialog has opened, which takes the focus.
    queueMicrotask(focus);
  }, [text]);

  function save(options?: { overwrite: boolean }) {
    if (!isReadOnly) void file.save(options);
    focus();
  }

  useLayoutEffect(() => {
    const onKeyDown = (event: KeyboardEvent) => {
      if (event.key.toLowerCase() !== 's' || !(event.ctrlKey || event.metaKey) || event.altKey) return;
      event.preventDefault();
      save();
    };
    addEventListener('keydown', onKeyDown);
    return () => {
      removeEventListener('keydown', onKeyDown);
      view.current?.destroy();
    };
  }, []);

  async function discard() {
    const question = { title: 'Discard your changes?', text: `${nameOf(path)} stays as it is in the sandbox.` };
    if (!(await confirm({ ...question, action: 'Discard' }))) return;
    await file.read({ discard: true });
    // There is no other text to show, as when the file is gone.
    if (file.problem.value) onClose({ discard: true });
  }

  const state = isSaving.value
    ? 'Saving…'
    : isChanged
      ? 'Not saved'
      : isReadOnly
        ? 'Read-only: uploads are off'
        : 'Saved';
  return (
    <div class="editor">
      <div class="editor-bar">
        <span class="muted" role="status">
          {state}
        </span>
        <Button icon="search" label="Find" onClick={() => view.current && openSearchPanel(view.current)} />
        {isChanged && (
          <Button disabled={isSaving.value} onClick={discard}>
            Discard
          </Button>
        )}
        {!isReadOnly && (
          <Button variant="primary" disabled={!isChanged} onClick={() => save()}>
            Save
          </Button>
        )}
      </div>
      {isOutdated.value && (
        <div class="editor-warning" role="alert">
          <p>
            This file was changed or deleted since you opened it. Overwrite it with your text, or discard your changes.
          </p>
          {!isReadOnly && (
            <Button variant="danger" onClick={() => save({ overwrite: true })}>
              Overwrite
            </Button>
          )}
        </div>
      )}
      {problem.value && (
        <p class="editor-warning error" role="alert">
          {problem.value.message} {isChanged && 'Your changes are still here.'}
        </p>
      )}
      {isAtRisk.value && (
        <p class="editor-warning" role="alert">
          The browser has no room to keep these changes. Save them before you reload.
        </p>
      )}
      <div class="editor-text" ref={slot} />
    </div>
  );
}
