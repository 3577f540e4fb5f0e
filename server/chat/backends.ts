// The agents that this server's chats can use, and what each offers a user.

import type { BackendInfo } from '../protocol/chat.ts';
import { SandtermError } from '../protocol/errors.ts';
import type { Store, Turn } from '../store/store.ts';
import { tables } from '../store/tables.ts';
import type { UserRows } from '../store/user-rows.ts';
import type { Backend, Offer } from './backend.ts';

/** For a chat whose backend has left the config. It can still be read. */
function absent(id: string, refusal: Error): Backend {
  const refuse = () => {
    throw refusal;
  };
  return { id, name: id, offer: { models: [], modes: [], features: [] }, start: refuse, resume: refuse };
}

export class Backends {
  constructor(
    private readonly store: Store,
    private readonly offers: UserRows<'chatOffers'>,
    /** The first is the default. */
    public all: Backend[],
  ) {}

  has(id: string): boolean {
    return this.all.some((backend) => backend.id === id);
  }

  get(id: string): Backend {
    return this.all.find((backend) => backend.id === id) ?? absent(id, this.refusal(id));
  }

  check(id: string): void {
    if (!this.has(id)) throw this.refusal(id);
  }

  describe(userId: string): BackendInfo[] {
    return this.all.map(({ id, name }) => ({ id, name, ...this.offerOf(userId, id) }));
  }

  offerOf(userId: string, id: string): Offer {
    const saved = this.savedOffer(userId, id);
    return saved ? JSON.parse(saved) : this.get(id).offer;
  }

  /** Calls `onNews`, once it is stored, if it differs from the last. */
  noteOffer(userId: string, backend: string, given: Offer, onNews: () => void): Promise<unknown> {
    const offer = JSON.stringify(given);
    const save = async (db: Turn) => {
      if (offer === this.savedOffer(userId, backend)) return;
      await this.offers.write(db, userId, tables.replaceInto('chatOffers').values({ userId, backend, offer }));
      onNews();
    };
    return this.store.owe(userId, save, `offer ${backend}`);
  }

  private savedOffer(userId: string, id: string): string | undefined {
    return this.offers.of(userId).find(({ backend }) => backend === id)?.offer;
  }

  private refusal(id: string): SandtermError {
    const known = this.all.map((backend) => backend.id).join(', ');
    return new SandtermError('UNKNOWN_BACKEND', `This server has no chat backend "${id}". It has: ${known}.`);
  }
}
