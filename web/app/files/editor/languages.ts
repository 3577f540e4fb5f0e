// Colours for the languages that are most often met. Each is loaded when a file needs it.
import type { StreamParser } from '@codemirror/language';

const clike = () => import('@codemirror/legacy-modes/mode/clike');
const script = () => import('@codemirror/legacy-modes/mode/javascript');

const LANGUAGES: [RegExp, () => Promise<StreamParser<unknown>>][] = [
  [/\.[cm]?jsx?$/, async () => (await script()).javascript],
  [/\.[cm]?tsx?$/, async () => (await script()).typescript],
  [/\.json[cl]?$/, async () => (await script()).json],
  [/\.(c|h|cc|cpp|hpp)$/, async () => (await clike()).cpp],
  [/\.java$/, async () => (await clike()).java],
  [/\.s?css$/, async () => (await import('@codemirror/legacy-modes/mode/css')).sCSS],
  [/\.(diff|patch)$/, async () => (await import('@codemirror/legacy-modes/mode/diff')).diff],
  [/\.go$/, async () => (await import('@codemirror/legacy-modes/mode/go')).go],
  [/\.html?$/, async () => (await import('@codemirror/legacy-modes/mode/xml')).html],
  [/\.(xml|svg)$/, async () => (await import('@codemirror/legacy-modes/mode/xml')).xml],
  [/\.py$/, async () => (await import('@codemirror/legacy-modes/mode/python')).python],
  [/\.rs$/, async () => (await import('@codemirror/legacy-modes/mode/rust')).rust],
  [/\.(sh|bash|bashrc|profile|env)$/, async () => (await import('@codemirror/legacy-modes/mode/shell')).shell],
  [/\.sql$/, async () => (await import('@codemirror/legacy-modes/mode/sql')).standardSQL],
  [/\.toml$/, async () => (await import('@codemirror/legacy-modes/mode/toml')).toml],
  [/\.ya?ml$/, async () => (await import('@codemirror/legacy-modes/mode/yaml')).yaml],
];

export const loadLanguage = async (path: string) =>
  LANGUAGES.find(([ending]) => ending.test(path.toLowerCase()))?.[1]();
