// Keeps the reader's place while the transcript changes: at its end, or on the block that they are reading.
import { signal } from '@preact/signals';

/** How far out of sight a block is still drawn. */
const NEAR = '150% 0px';
const AT_END_PX = 24;

type Watcher = (isNear: boolean, heightPx: number) => void;

export class Scroller {
  readonly isAtEnd = signal(true);
  private anchor?: { element: HTMLElement; top: number };
  private last = { scrollTop: 0, clientWidth: 0, clientHeight: 0 };
  private readonly watchers = new Map<Element, Watcher>();
  private readonly nearness: IntersectionObserver;
  private readonly sizes = new ResizeObserver(() => this.keepPlace());

  /** The browser's own anchoring is turned off in CSS: it does nothing at the very top, and not every browser has it. */
  constructor(
    private readonly viewport: HTMLElement,
    private readonly content: HTMLElement,
  ) {
    this.nearness = new IntersectionObserver(
      (entries) => {
        // A pane that is closed shows nothing, and must keep its blocks.
        if (!viewport.clientHeight) return;
        for (const { target, isIntersecting } of entries) {
          this.watchers.get(target)?.(isIntersecting, target.getBoundingClientRect().height);
        }
      },
      { root: viewport, rootMargin: NEAR },
    );
    this.sizes.observe(viewport);
    this.sizes.observe(content);
    viewport.addEventListener('scroll', () => this.notePlace(), { passive: true });
  }

  watch(element: Element, onChange: Watcher): () => void {
    this.watchers.set(element, onChange);
    this.nearness.observe(element);
    return () => {
      this.watchers.delete(element);
      this.nearness.unobserve(element);
    };
  }

  toEnd(): void {
    this.isAtEnd.value = true;
    this.keepPlace();
  }

  /** Puts it a third of the way down. */
  show(target: Element | Range): void {
    const { viewport } = this;
    this.isAtEnd.value = false;
    this.anchor = undefined;
    viewport.scrollTop +=
      target.getBoundingClientRect().top - viewport.getBoundingClientRect().top - viewport.clientHeight / 3;
    this.keepPlace();
  }

  /** What the user unfolds should open under their pointer, and not push itself out of sight. */
  holdStill(): void {
    const { scrollHeight, clientHeight } = this.viewport;
    if (scrollHeight > clientHeight) this.isAtEnd.value = false;
    this.chooseAnchor();
  }

  dispose(): void {
    this.sizes.disconnect();
    this.nearness.disconnect();
  }

  private get distanceToEnd(): number {
    const { scrollTop, scrollHeight, clientHeight } = this.viewport;
    return scrollHeight - clientHeight - scrollTop;
  }

  private notePlace(): void {
    const { scrollTop, clientWidth, clientHeight } = this.viewport;
    if (!clientHeight) return;
    // Only the reader's own move upwards leaves the end, and not new text, a turned phone or a soft keyboard.
    const isResized = clientWidth !== this.last.clientWidth || clientHeight !== this.last.clientHeight;
    if (!isResized && scrollTop < this.last.scrollTop && this.distanceToEnd > 1) this.isAtEnd.value = false;
    else if (this.distanceToEnd < AT_END_PX) this.isAtEnd.value = true;
    this.keepPlace();
  }

  private keepPlace(): void {
    const { viewport, anchor } = this;
    if (!viewport.clientHeight) return;
    const shift = anchor?.element.isConnected ? anchor.element.offsetTop - anchor.top : 0;
    if (this.isAtEnd.peek()) viewport.scrollTop = viewport.scrollHeight;
    else if (shift) viewport.scrollTop += shift;
    if (this.distanceToEnd <= 1) this.isAtEnd.value = true;
    const { scrollTop, clientWidth, clientHeight } = viewport;
    this.last = { scrollTop, clientWidth, clientHeight };
    this.chooseAnchor();
  }

  /** The first block in sight. One that is drawn is better, since the height of the others is a guess. */
  private chooseAnchor(): void {
    const { scrollTop, clientHeight } = this.viewport;
    const blocks = this.content.getElementsByClassName('chat-block') as HTMLCollectionOf<HTMLElement>;
    let [low, high] = [0, blocks.length - 1];
    while (low < high) {
      const middle = Math.ceil((low + high) / 2);
      if ((blocks[middle]?.offsetTop ?? 0) <= scrollTop) low = middle;
      else high = middle - 1;
    }
    const [first, next] = [blocks[low], blocks[low + 1]];
    const prefersNext = !first?.firstChild && next?.firstChild && next.offsetTop < scrollTop + clientHeight;
    const element = prefersNext ? next : first;
    this.anchor = element && { element, top: element.offsetTop };
  }
}
