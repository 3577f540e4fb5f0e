// CodeMirror, set up to change no byte that the user did not change.
import { defaultKeymap, history, historyKeymap, indentMore } from '@codemirror/commands';
import { indentUnit, StreamLanguage, syntaxHighlighting } from '@codemirror/language';
import { search, searchKeymap } from '@codemirror/search';
import { EditorState, StateEffect } from '@codemirror/state';
import { EditorView, highlightSpecialChars, keymap, lineNumbers } from '@codemirror/view';
import { classHighlighter } from '@lezer/highlight';
import { loadLanguage } from './languages.ts';

const BOM = '\ufeff';

interface ViewOptions {
  path: string;
  text: string;
  isReadOnly: boolean;
  onChange(text: string): void;
}

export function createView(parent: HTMLElement, { path, text, isReadOnly, onChange }: ViewOptions): EditorView {
  const bom = text.startsWith(BOM) ? BOM : '';
  // Where line ends are mixed, each CR stays in its line, and is shown.
  const lineEnd = text.includes('\r\n') && !/(^|[^\r])\n/.test(text) ? '\r\n' : '\n';
  const usesTabs = /^\t/m.test(text) || /(makefile|\.mk|\.go|\.tsv)$/i.test(path);
  const view = new EditorView({
    parent,
    doc: text.slice(bom.length).replaceAll(lineEnd, '\n'),
    extensions: [
      EditorState.lineSeparator.of('\n'),
      EditorView.clipboardInputFilter.of((pasted) => pasted.replaceAll('\r\n', '\n')),
      EditorState.readOnly.of(isReadOnly),
      EditorView.contentAttributes.of({
        'aria-label': 'Text of the file',
        tabindex: '0',
        ...(isReadOnly && { inputmode: 'none' }),
      }),
      EditorView.lineWrapping,
      indentUnit.of(usesTabs ? '\t' : (/^( {2}| {4})(?=\S)/m.exec(text)?.[0] ?? '  ')),
      lineNumbers(),
      highlightSpecialChars(),
      history(),
      search({ top: true }),
      syntaxHighlighting(classHighlighter),
      // Shift+Tab is left to the browser, as the way to the buttons.
      keymap.of([{ key: 'Tab', run: indentMore }, ...defaultKeymap, ...historyKeymap, ...searchKeymap]),
      EditorView.updateListener.of(({ docChanged, state: { doc } }) => {
        if (docChanged) onChange(bom + doc.sliceString(0, doc.length, lineEnd));
      }),
    ],
  });
  loadLanguage(path).then(
    (parser) => parser && view.dispatch({ effects: StateEffect.appendConfig.of(StreamLanguage.define(parser)) }),
    // The text is as good without colours.
    () => {},
  );
  return view;
}
