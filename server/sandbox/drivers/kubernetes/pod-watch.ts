// Hears of changes to this server's Pods. It only saves time and keeps last words: decisions rest on fresh reads.
import { EventEmitter } from 'node:events';
import { type V1Pod, Watch } from '@kubernetes/client-node';
import type { Cluster } from './cluster.ts';

/** Before a lost watch is opened again, and between reads while nothing is heard. */
const RETRY_MS = 1000;
/** The API server ends each watch after this long, so that none sits idle until a load balancer drops it unseen. */
const WATCH_SECONDS = 240;
const LAST_WORDS_KEPT_MS = 60_000;

export class PodWatch {
  private readonly changes = new EventEmitter().setMaxListeners(0);
  private readonly deleted = new Map<string, V1Pod>();
  private request?: Promise<AbortController | undefined>;
  private isClosed = false;

  constructor(
    private readonly cluster: Cluster,
    private readonly labelSelector: string,
  ) {}

  /** Idempotent. */
  open(): void {
    if (this.isClosed) return;
    const reopen = (): undefined => {
      setTimeout(() => {
        this.request = undefined;
        this.open();
      }, RETRY_MS).unref();
    };
    const path = `/api/v1/namespaces/${this.cluster.namespace}/pods`;
    const query = { labelSelector: this.labelSelector, timeoutSeconds: WATCH_SECONDS };
    this.request ??= new Watch(this.cluster.config)
      .watch(path, query, (type, pod) => this.hear(type, pod), reopen)
      .catch(reopen);
  }

  close(): void {
    this.isClosed = true;
    void this.request?.then((request) => request?.abort());
  }

  /** Resolves at the Pod's next change, or in a second. Call it before reading, so that no change falls between. */
  nextChange(name: string): Promise<void> {
    return new Promise((resolve) => {
      const done = () => {
        clearTimeout(timer);
        this.changes.off(name, done);
        resolve();
      };
      const timer = setTimeout(done, RETRY_MS);
      this.changes.on(name, done);
    });
  }

  /** An evicted Pod is gone within moments, and with it the reason. */
  lastWordsOf(name: string): V1Pod | undefined {
    return this.deleted.get(name);
  }

  private hear(type: string, pod: V1Pod): void {
    const name = pod.metadata?.name;
    if (!name) return;
    if (type === 'DELETED') {
      this.deleted.set(name, pod);
      setTimeout(() => this.deleted.get(name) === pod && this.deleted.delete(name), LAST_WORDS_KEPT_MS).unref();
    } else this.deleted.delete(name);
    this.changes.emit(name);
  }
}
