// When a user is called by Web Push: a chat waits or has ended its work, and they are not looking.

import type { Outcome } from '../chat/backend.ts';
import type { Chats } from '../chat/chats.ts';
import type { DriverName } from '../config/schema.ts';
import type { DataFolder } from '../data-folder.ts';
import { tables } from '../store/tables.ts';
import { type Call, messageFor } from './messages.ts';
import { Presence } from './presence.ts';
import { Sender } from './sender.ts';
import { type Subscription, Subscriptions } from './subscriptions.ts';

/** An open page tries to connect every 5 s at the slowest. */
const RECONNECT_MS = 6000;

interface Ending extends Call {
  at: number;
}

export class Push {
  readonly presence = new Presence();
  readonly subscriptions: Subscriptions;
  readonly sender: Sender;
  /** By user and chat: runs that have ended, and of which the user has neither seen nor heard. */
  private readonly unseen = new Map<string, Map<string, Ending>>();
  /** The chats whose runs their user is about to end. */
  private readonly expectedEnds = new Set<string>();
  private readonly reviews = new Map<string, NodeJS.Timeout>();
  private isClosed = false;

  constructor(
    private readonly folder: DataFolder,
    driver: DriverName,
    private readonly chats: Chats,
  ) {
    this.subscriptions = new Subscriptions(folder.store, folder.credentials);
    this.sender = new Sender(folder, driver, this.subscriptions);
    chats.onStateChange((userId) => this.schedule(userId));
    chats.changes.on('runEnded', (...ending) => this.noteEnding(...ending));
    this.presence.changes.on('change', (userId, seenUntil) => {
      const unseen = this.unseen.get(userId);
      for (const [chatId, { at }] of unseen ?? []) if (at <= seenUntil) unseen?.delete(chatId);
      this.schedule(userId);
    });
  }

  /** Before the chats are restored, which may end runs. */
  async expectPages(): Promise<void> {
    for (const userId of await this.subscriptions.userIds()) this.presence.expect(userId, RECONNECT_MS);
  }

  /** For a user who stops their own sandbox, and needs no call about the runs that end with it. */
  expectEnds(userId: string): void {
    for (const { id } of this.chats.busy(userId)) if (this.chats.get(userId, id).run) this.expectedEnds.add(id);
  }

  close(): void {
    this.isClosed = true;
    this.reviews.forEach(clearTimeout);
    this.sender.close();
  }

  private noteEnding(userId: string, chatId: string, { status, error }: Outcome): void {
    const unseen = this.unseen.get(userId) ?? new Map<string, Ending>();
    this.unseen.set(userId, unseen);
    if (this.expectedEnds.delete(chatId) || status === 'stopped') unseen.delete(chatId);
    else unseen.set(chatId, { userId, chatId, news: status, error, at: performance.now() });
    this.schedule(userId);
  }

  /** Never at once: the change may still be rolled back, or a queued message may start the next run. */
  private schedule(userId: string): void {
    if (this.isClosed) return;
    clearTimeout(this.reviews.get(userId));
    const review = () => {
      this.reviews.delete(userId);
      if (this.isLooking(userId)) return this.schedule(userId);
      this.review(userId).catch(
        (err) => this.isClosed || this.folder.log.warn({ err, userId }, 'could not call a user'),
      );
    };
    this.reviews.set(userId, setTimeout(review, Math.max(this.presence.looksUntil(userId) - performance.now(), 0)));
  }

  private isLooking(userId: string): boolean {
    return this.presence.looksUntil(userId) > performance.now();
  }

  private async review(userId: string): Promise<void> {
    const endings = [...(this.unseen.get(userId)?.values() ?? [])];
    this.unseen.delete(userId);
    const devices = this.folder.config.push.enabled ? await this.subscriptions.of(userId) : [];
    if (devices.length === 0) return;
    for (const ending of endings) this.callForEnding(devices, ending);
    for (const { id } of this.chats.busy(userId)) await this.callForRequest(devices, userId, id);
  }

  private callForEnding(devices: Subscription[], ending: Ending): void {
    const conversation = this.chats.findOpen(ending.userId, ending.chatId);
    if (!conversation) return;
    const { chat, permissions } = conversation;
    const { updatedAt } = chat.record;
    const news = ending.news === 'success' && chat.describe().hasBackgroundWork ? 'background' : ending.news;
    const holds = () => !conversation.run && !permissions.prompts.size && chat.record.updatedAt === updatedAt;
    this.call(devices, { ...ending, news }, () => !chat.isDeleted && holds());
  }

  /** Once for each request, however often the user looks and leaves. */
  private async callForRequest(devices: Subscription[], userId: string, chatId: string): Promise<void> {
    const prompts = this.chats.findOpen(userId, chatId)?.permissions.prompts;
    const [request] = prompts?.list() ?? [];
    if (!request || !(await this.noteCalled(userId, chatId, request.requestId))) return;
    this.call(devices, { userId, chatId, news: 'waiting' }, () => !!prompts?.get(request.requestId));
  }

  /** Resolves with false if that was known. */
  private async noteCalled(userId: string, chatId: string, requestId: string): Promise<boolean> {
    const upsert = tables
      .insertInto('pushedRequests')
      .values({ chatId, requestId })
      .onConflict((last) => last.doUpdateSet({ requestId }).where('requestId', '!=', requestId));
    const [changed] = await this.folder.store.write(userId, upsert.returning('chatId'));
    return changed.length > 0;
  }

  private call(devices: Subscription[], call: Call, stillHolds: () => boolean): void {
    const isDue = () => this.folder.config.push.enabled && stillHolds() && !this.isLooking(call.userId);
    for (const device of devices) {
      void this.sender.deliver(device, async (to) =>
        isDue() ? messageFor(this.chats, call, !!to.showsText) : undefined,
      );
    }
  }
}
