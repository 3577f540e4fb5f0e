// The rules that admins have added, for one user or for all.

import { isIP } from 'node:net';
import { newId } from '../auth/secrets.ts';
import type { Users } from '../auth/users.ts';
import { formatRule, MAX_EGRESS_RULES, type Rule, readRule } from '../config/egress.ts';
import type { EgressRule } from '../protocol/egress.ts';
import { SandtermError } from '../protocol/errors.ts';
import { SERVER_LANE, type Store, type Turn } from '../store/store.ts';
import { tables } from '../store/tables.ts';
import { kindOf } from './addresses.ts';

function readPublicRule(written: string): Rule {
  const rule = readRule(written);
  if (typeof rule === 'string') throw new SandtermError('INVALID_REQUEST', `That is not a rule: ${rule}.`);
  if (!isIP(rule.host) || kindOf(rule.host) === 'public') return rule;
  const remedy = 'Only sandbox.egress.allow in the config file can open it.';
  throw new SandtermError('INVALID_REQUEST', `${rule.host} is not a public address. ${remedy}`);
}

export class Grants {
  /** Every connection asks, so they are kept read. */
  private known: { stored: Omit<EgressRule, 'name'>; rule: Rule }[] = [];

  constructor(
    private readonly store: Store,
    private readonly users: Users,
  ) {}

  load(): Promise<void> {
    return this.store.keepRead((db) => this.read(db));
  }

  of(userId: string): Rule[] {
    return this.known.filter(({ stored }) => (stored.userId ?? userId) === userId).map(({ rule }) => rule);
  }

  /** Newest first. */
  list(): EgressRule[] {
    return this.known.map(({ stored }) => ({ ...stored, name: this.users.find(stored.userId ?? '')?.name ?? null }));
  }

  /** A rule that exists already is given as it is. */
  add(written: string, user?: { id: string; name: string }): Promise<{ rule: EgressRule; isNew: boolean }> {
    return this.store.turn(SERVER_LANE, async (db) => {
      const [allow, userId] = [formatRule(readPublicRule(written)), user?.id ?? null];
      const existing = this.list().find((each) => each.allow === allow && each.userId === userId);
      if (existing) return { rule: existing, isNew: false };
      if (this.known.length >= MAX_EGRESS_RULES) {
        throw new SandtermError(
          'LIMIT_REACHED',
          `There are ${MAX_EGRESS_RULES} rules, which is the limit. Remove one.`,
        );
      }
      const row = { id: newId(), allow, userId, createdAt: Date.now() };
      await db.write(tables.insertInto('egressRules').values(row));
      await this.read(db);
      return { rule: { ...row, name: user?.name ?? null }, isNew: true };
    });
  }

  remove(id: string): Promise<EgressRule> {
    return this.store.turn(SERVER_LANE, async (db) => {
      const rule = this.list().find((each) => each.id === id);
      if (!rule) throw new SandtermError('NOT_FOUND', 'There is no such rule.');
      await db.write(tables.deleteFrom('egressRules').where('id', '=', id));
      await this.read(db);
      return rule;
    });
  }

  private async read(db: Turn): Promise<void> {
    const rows = await db.read(tables.selectFrom('egressRules').selectAll().orderBy('rowid', 'desc'));
    this.known = rows.flatMap((stored) => {
      const rule = readRule(stored.allow);
      return typeof rule === 'string' ? [] : [{ stored, rule }];
    });
  }
}
