// Terminals that the user closed here. The server is asked to end each until it answers, even after a reload.
import type { Api } from '../../client/api.ts';
import type { Me, SandtermError } from '../../client/protocol.ts';
import { storageOf } from '../session/storage.ts';
import { notifyError } from '../ui/notices.tsx';

const STORED_AS = 'closedTerminals';
const ANSWER_WITHIN_MS = 20_000;
const RETRY_MS = 2000;

export class ClosedTerminals {
  /** Ended ones too, since a list from before the end may still be on its way. */
  private readonly ids = new Set<string>();
  private readonly unanswered = new Set<string>();

  constructor(
    private readonly api: Api,
    private readonly me: Me,
    private readonly lifetime: AbortSignal,
  ) {
    for (const id of storageOf(me).get<string[]>(STORED_AS) ?? []) this.add(id);
  }

  has(id: string): boolean {
    return this.ids.has(id);
  }

  add(id: string): void {
    this.ids.add(id);
    this.unanswered.add(id);
    this.save();
    void this.end(id);
  }

  private async end(id: string): Promise<void> {
    const signal = AbortSignal.timeout(ANSWER_WITHIN_MS);
    const failure = await this.api
      .request('DELETE', `api/terminals/${id}`, { signal })
      .catch((error: SandtermError<string>) => error);
    if (this.lifetime.aborted) return;
    if (failure?.code === 'UNREACHABLE') return void setTimeout(() => this.end(id), RETRY_MS);
    this.unanswered.delete(id);
    this.save();
    if (!failure || failure.code === 'TERMINAL_NOT_FOUND') return;
    // It runs on, so the next list brings its tab back.
    this.ids.delete(id);
    notifyError(failure);
  }

  private save(): void {
    storageOf(this.me).set(STORED_AS, [...this.unanswered]);
  }
}
