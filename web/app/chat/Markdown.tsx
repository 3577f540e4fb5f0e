// Markdown from the model, which may repeat anything that it has read: no HTML, no images, and links only to the web.
import './markdown.css';
import DOMPurify from 'dompurify';
import { Marked } from 'marked';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { copyOnGesture } from '../ui/copy.ts';
import { highlight } from './highlight.ts';

/** Longer text is shown as it is, since parsing it could hold up the page. */
const MAX_MARKDOWN_CHARS = 50_000;
const COPIED_MS = 1500;
const ALLOWED = {
  ALLOWED_TAGS:
    'a blockquote br code del em h1 h2 h3 h4 h5 h6 hr li ol p pre strong table tbody td th thead tr ul'.split(' '),
  ALLOWED_ATTR: ['href', 'class', 'start', 'align'],
  ADD_URI_SAFE_ATTR: ['start', 'align'],
  ALLOWED_URI_REGEXP: /^(https?:\/\/|mailto:)/i,
  RETURN_DOM_FRAGMENT: true as const,
};

const escaped = (text: string) => text.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);

const marked = new Marked({
  breaks: true,
  // Without its tokenizers, HTML is text like any other.
  tokenizer: { html: () => undefined, tag: () => undefined },
  renderer: {
    image: ({ href, text }) => `<a href="${escaped(href)}">Image: ${escaped(text || href)}</a>`,
    checkbox: ({ checked }) => (checked ? '☑ ' : '☐ '),
  },
});

/** Undefined for text that is too long, or so deeply nested that the parser's stack overflows. */
function attempt<T>(text: string, parse: (text: string) => T): T | undefined {
  try {
    return text.length > MAX_MARKDOWN_CHARS ? undefined : parse(text);
  } catch {
    return undefined;
  }
}

function addCopyButton(pre: HTMLElement): void {
  const button = Object.assign(document.createElement('button'), { className: 'button quiet', textContent: 'Copy' });
  button.onclick = () => {
    copyOnGesture(pre.textContent.replace(/\n$/, ''));
    button.textContent = 'Copied';
    setTimeout(() => button.replaceChildren('Copy'), COPIED_MS);
  };
  const frame = Object.assign(document.createElement('div'), { className: 'chat-code' });
  pre.replaceWith(frame);
  frame.append(pre, button);
}

function toNodes(text: string): Node {
  const html = attempt(text, (source) => marked.parse(source, { async: false }));
  if (html === undefined) return Object.assign(document.createElement('p'), { className: 'plain', textContent: text });
  const nodes = DOMPurify.sanitize(html, ALLOWED) as DocumentFragment;
  for (const link of nodes.querySelectorAll('a')) {
    if (link.href) Object.assign(link, { target: '_blank', rel: 'noopener noreferrer', title: link.href });
    else link.replaceWith(...link.childNodes);
  }
  for (const code of nodes.querySelectorAll('pre > code')) highlight(code, code.className.replace('language-', ''));
  for (const scroller of nodes.querySelectorAll<HTMLElement>('pre, table')) scroller.tabIndex = 0;
  for (const pre of nodes.querySelectorAll('pre')) addCopyButton(pre);
  return nodes;
}

export function Markdown({ text }: { text: string }) {
  const root = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => root.current?.replaceChildren(toNodes(text)), [text]);
  return <div ref={root} class="chat-markdown" />;
}

/** Block by block, so that only the one that grows is drawn again. */
export function StreamingMarkdown({ text }: { text: string }) {
  const blocks = attempt(text, (source) => marked.lexer(source))?.filter(({ type }) => type !== 'space');
  return (
    <div class="chat-stream">
      {(blocks?.map(({ raw }) => raw) ?? [text]).map((block, index) => (
        <Markdown key={index} text={block} />
      ))}
    </div>
  );
}
