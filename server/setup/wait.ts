// The wait of a new container's first programs for its setup and dotfiles.
import { EventEmitter, once } from 'node:events';
import { MAX_SETUP_WAIT_MINUTES } from '../protocol/constants.ts';
import type { OnProgress } from '../sandbox/driver.ts';

const TELL_EVERY_MS = 250;

export class Wait {
  private readonly events = new EventEmitter().setMaxListeners(0);
  readonly ended = once(this.events, 'end');

  /** `status` says what is waited for just now. `onEnd` comes before any waiter goes on, and gives their last status. */
  constructor(
    since: number,
    readonly status: () => string | undefined,
    onEnd: () => string | undefined,
  ) {
    let told: string | undefined;
    const tell = (message?: string) => {
      if (message && message !== told) this.events.emit('status', message);
      told = message;
    };
    const teller = setInterval(() => tell(status()), TELL_EVERY_MS).unref();
    const limit = setTimeout(
      () => this.end(),
      Math.max(0, since + MAX_SETUP_WAIT_MINUTES * 60_000 - Date.now()),
    ).unref();
    this.events.once('end', () => {
      clearInterval(teller);
      clearTimeout(limit);
      tell(onEnd());
    });
  }

  async join(onProgress: OnProgress): Promise<void> {
    const status = this.status();
    if (status) onProgress(status);
    this.events.on('status', onProgress);
    await this.ended;
  }

  end(): void {
    this.events.emit('end');
  }
}
