// Reloads a running server's config, one at a time, when its process is told to or `sandterm reload` asks.

import type { ReloadOutcome } from './config/reloader.ts';
import { readApiKey } from './gateway/key.ts';
import { userError } from './protocol/errors.ts';
import { SerialQueue } from './queues.ts';
import type { Services } from './services.ts';
import { type Actor, COMMAND_LINE } from './store/audit.ts';

/** The command asks through the database, which needs no signal, no address and no config that can be read. */
const REQUEST_CHECK_MS = 250;

export class Reloads {
  private readonly turns = new SerialQueue();
  private readonly timer: NodeJS.Timeout;

  /** Requests up to `answered` were made before this server read its config. */
  constructor(
    private readonly services: Services,
    private answered: number,
  ) {
    services.reloader.vet(readApiKey);
    const check = () => this.answer().catch((err) => services.log.warn({ err }, 'could not answer `sandterm reload`'));
    this.timer = setInterval(check, REQUEST_CHECK_MS);
  }

  run(actor: Actor): Promise<ReloadOutcome> {
    return this.turns.add(() => this.reload(actor));
  }

  close(): void {
    clearInterval(this.timer);
  }

  private async answer(): Promise<void> {
    const { saved, store } = this.services;
    await store.refresh();
    const request = saved.get('reloadRequest') ?? 0;
    if (request <= this.answered) return;
    this.answered = request;
    await saved.set('reloadAnswer', { request, outcome: await this.run(COMMAND_LINE) });
  }

  private async reload(actor: Actor): Promise<ReloadOutcome> {
    const { reloader, config, sandboxes, templateSwitches, audit, log } = this.services;
    try {
      const changed = await reloader.reload();
      const [withdrawn, stopped] = await Promise.all([templateSwitches.withdrawLost(), sandboxes.review()]);
      const { now, sandbox, restart } = changed;
      const detail = { now: now.join(' '), sandbox: sandbox.join(' '), restart: restart.join(' '), stopped };
      audit.record(actor, 'config.reload', detail);
      log[restart.length ? 'warn' : 'info']({ ...changed, stopped }, 'reloaded the config');
      return { isApplied: true, file: config.file, changed, stopped, withdrawn };
    } catch (error) {
      const { code, message } = userError(error);
      audit.record(actor, 'config.reload-failed', { error: code, message });
      log.error({ err: error }, 'the config was not reloaded, and nothing changed');
      return { isApplied: false, problem: message };
    }
  }
}
