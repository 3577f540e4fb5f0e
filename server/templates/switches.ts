// Moves a user to another template, because they ask or have lost theirs. Either stops their sandbox first.

import { EventEmitter } from 'node:events';
import type { DataFolder } from '../data-folder.ts';
import { DEFAULT_TEMPLATE } from '../protocol/constants.ts';
import { SandtermError } from '../protocol/errors.ts';
import { KeyedQueues } from '../queues.ts';
import type { Sandboxes } from '../sandbox/sandboxes.ts';
import type { Actor } from '../store/audit.ts';
import { THE_SERVER } from '../store/audit.ts';
import type { Templates } from './templates.ts';

const stopped = (why: string) => new SandtermError('SANDBOX_STOPPED', `${why} Files are kept.`);

export class TemplateSwitches {
  /** A user's template, or those that they are offered, may have changed. */
  readonly changes = new EventEmitter<{ change: [userId: string] }>();
  /** One change at a time for each user: a second click or device then finds the first one's result. */
  private readonly turns = new KeyedQueues();

  constructor(
    private readonly folder: Pick<DataFolder, 'users' | 'audit' | 'log'>,
    private readonly templates: Templates,
    private readonly sandboxes: Sandboxes,
  ) {
    folder.users.changes.on('claims', (userId) => {
      void this.withdrawIfLost(userId);
      this.changes.emit('change', userId);
    });
  }

  /** Choosing the present one stops nothing. The next terminal or chat starts the new sandbox. */
  choose(who: Actor & { userId: string }, name: string): Promise<void> {
    const { userId } = who;
    const { templates } = this;
    return this.turns.add(userId, async () => {
      const from = templates.nameOf(userId);
      if (name === from) return;
      await this.folder.audit.attempt(who, 'template.switch', { from, to: name }, () => {
        this.checkOffered(userId, name);
        return this.sandboxes.of(userId).stopAnd(stopped(`You switched to the template "${name}".`), async () => {
          if (name === DEFAULT_TEMPLATE) await templates.choices.clear(userId);
          else await templates.choices.set(userId, name);
          this.changes.emit('change', userId);
        });
      });
    });
  }

  /** The template that was taken from the user, unless they have dismissed that news or are offered it again. */
  lostBy(userId: string): string | undefined {
    const name = this.templates.choices.of(userId)?.name;
    return name === undefined || this.templates.offeredTo(userId).has(name) ? undefined : name;
  }

  dismissLoss(userId: string): Promise<void> {
    return this.turns.add(userId, async () => {
      if (this.templates.choices.of(userId)?.isWithdrawn) await this.templates.choices.clear(userId);
      this.changes.emit('change', userId);
    });
  }

  /** Stops the sandboxes of all who have lost their template, and counts them. Never rejects. */
  async withdrawLost(): Promise<number> {
    const withdrawn = await Promise.all(this.templates.choices.userIds.map((userId) => this.withdrawIfLost(userId)));
    return withdrawn.filter(Boolean).length;
  }

  /** The choice stays as it is until the stop has succeeded, so a later call or a later server tries again. */
  private async withdrawIfLost(userId: string): Promise<boolean> {
    const { templates, folder } = this;
    const isLost = () => templates.choices.of(userId)?.isWithdrawn === false && !templates.of(userId);
    if (!isLost()) return false;
    const withdraw = async () => {
      const name = templates.choices.of(userId)?.name;
      const user = folder.users.find(userId);
      if (!user) return templates.choices.clear(userId);
      if (name === undefined || !isLost()) return;
      const cause = stopped(`The sandbox was stopped, because the template "${name}" is no longer offered to you.`);
      this.changes.emit('change', userId);
      await this.sandboxes.of(userId).stopAnd(cause, () => {
        folder.audit.record(THE_SERVER, 'template.withdraw', { template: name, user: user.name, userId });
        return templates.choices.markWithdrawn(userId, name);
      });
    };
    await this.turns
      .add(userId, withdraw)
      .catch((err) => folder.log.warn({ err, sandbox: userId }, 'could not stop a sandbox whose template was lost'));
    return true;
  }

  /** One that exists for others is as unknown as one that never was. */
  private checkOffered(userId: string, name: string): void {
    const names = [DEFAULT_TEMPLATE, ...this.templates.offeredTo(userId).keys()];
    if (names.includes(name)) return;
    throw new SandtermError('NOT_FOUND', `You have no template "${name}". Yours are: ${names.join(', ')}.`);
  }
}
