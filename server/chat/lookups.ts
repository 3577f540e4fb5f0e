// Answers that take a process in the sandbox: those who ask at once share one, and it is kept for a moment.
import { SandtermError } from '../protocol/errors.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';

/** Per user, kept or under way. */
const MAX_ANSWERS = 4;

interface Lookup<Answer> {
  answer: Promise<Answer>;
  /** Set once it is answered. */
  expiry?: NodeJS.Timeout;
}

export class Lookups<Answer> {
  private readonly byUser = new Map<string, Map<string, Lookup<Answer>>>();

  constructor(
    /** As in "4 of your requests are listing files already". */
    private readonly doing: string,
    private readonly keepMs = 0,
  ) {}

  get(sandbox: Sandbox, key: string, ask: () => Promise<Answer>): Promise<Answer> {
    const lookups = this.byUser.get(sandbox.id) ?? new Map<string, Lookup<Answer>>();
    this.byUser.set(sandbox.id, lookups);
    const known = lookups.get(key);
    if (known) return known.answer;
    if (lookups.size === MAX_ANSWERS) this.makeRoom(lookups);
    const release = sandbox.activity.hold('working');
    const lookup: Lookup<Answer> = { answer: ask() };
    lookups.set(key, lookup);
    const forget = () => lookups.delete(key);
    const keep = () => {
      lookup.expiry = setTimeout(forget, this.keepMs).unref();
    };
    void lookup.answer.then(this.keepMs ? keep : forget, forget).then(release);
    return lookup.answer;
  }

  private makeRoom(lookups: Map<string, Lookup<Answer>>): void {
    for (const [key, { expiry }] of lookups) {
      if (!expiry) continue;
      clearTimeout(expiry);
      return void lookups.delete(key);
    }
    throw new SandtermError('LIMIT_REACHED', `${MAX_ANSWERS} of your requests are ${this.doing} already.`);
  }
}
