// The agents that this server's chats can use, and what each offers a user.
import type { BackendInfo } from '../protocol/chat.ts';
import { SandtermError } from '../protocol/errors.ts';
import type { Database } from '../store/database.ts';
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
    private readonly db: Database,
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
    const query = 'SELECT offer FROM chatOffers WHERE userId = ? AND backend = ?';
    const saved = this.db.prepare<unknown[], string>(query).pluck().get(userId, id);
    return saved ? JSON.parse(saved) : this.get(id).offer;
  }

  /** Returns whether that is news. */
  noteOffer(userId: string, id: string, offer: Offer): boolean {
    const query = `INSERT INTO chatOffers VALUES (?, ?, ?)
      ON CONFLICT DO UPDATE SET offer = excluded.offer WHERE offer != excluded.offer`;
    return this.db.prepare(query).run(userId, id, JSON.stringify(offer)).changes > 0;
  }

  private refusal(id: string): SandtermError {
    const known = this.all.map((backend) => backend.id).join(', ');
    return new SandtermError('UNKNOWN_BACKEND', `This server has no chat backend "${id}". It has: ${known}.`);
  }
}
