// The rules that admins have added, for one user or for all.
import { randomBytes } from 'node:crypto';
import { isIP } from 'node:net';
import { formatRule, MAX_EGRESS_RULES, type Rule, readRule } from '../config/egress.ts';
import type { EgressRule } from '../protocol/egress.ts';
import { SandtermError } from '../protocol/errors.ts';
import type { Database } from '../store/database.ts';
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
  private known: { userId: string | null; rule: Rule }[] = [];

  constructor(private readonly db: Database) {
    this.load();
  }

  of(userId: string): Rule[] {
    return this.known.filter((each) => (each.userId ?? userId) === userId).map(({ rule }) => rule);
  }

  /** Newest first. */
  list(): EgressRule[] {
    const query = `SELECT rule.id, allow, userId, name, rule.createdAt
      FROM egressRules rule LEFT JOIN users ON users.id = userId ORDER BY rule.rowid DESC`;
    return this.db.prepare<[], EgressRule>(query).all();
  }

  /** A rule that exists already is returned as it is. */
  add(written: string, user?: { id: string; name: string }): { rule: EgressRule; isNew: boolean } {
    const [allow, userId] = [formatRule(readPublicRule(written)), user?.id ?? null];
    const rules = this.list();
    const existing = rules.find((each) => each.allow === allow && each.userId === userId);
    if (existing) return { rule: existing, isNew: false };
    if (rules.length >= MAX_EGRESS_RULES) {
      throw new SandtermError('LIMIT_REACHED', `There are ${MAX_EGRESS_RULES} rules, which is the limit. Remove one.`);
    }
    const rule = { id: randomBytes(8).toString('hex'), allow, userId, name: user?.name ?? null, createdAt: Date.now() };
    this.db.prepare('INSERT INTO egressRules VALUES (:id, :allow, :userId, :createdAt)').run(rule);
    this.load();
    return { rule, isNew: true };
  }

  remove(id: string): EgressRule {
    const rule = this.list().find((each) => each.id === id);
    if (!rule) throw new SandtermError('NOT_FOUND', 'There is no such rule.');
    this.db.prepare('DELETE FROM egressRules WHERE id = ?').run(id);
    this.load();
    return rule;
  }

  private load(): void {
    this.known = this.list().flatMap(({ allow, userId }) => {
      const rule = readRule(allow);
      return typeof rule === 'string' ? [] : [{ userId, rule }];
    });
  }
}
