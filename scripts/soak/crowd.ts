// All the soak's users: how they arrive, and the wait until they are back at work after a fault.
import PQueue from 'p-queue';
import type { TestServer } from '../../test/support/server.ts';
import { untilNone } from './machine.ts';
import type { Options } from './options.ts';
import { type Host, startHost } from './outside.ts';
import type { TerminalKind } from './typist.ts';
import { User } from './user.ts';
import { Visitor } from './visitor.ts';

/** A restart of the server cuts the proxy's connections, so those who chat reach the scripted API without it. */
export const CHAT_TEMPLATE = 'online';
const FIRST_KINDS: TerminalKind[] = ['shell', 'kept', 'plain', 'recorded'];
const USERS_AT_ONCE = 6;
/** Terminals that are hurried type at about the pace of 200 that pause for 3 s. */
const HURRY_MS_PER_TERMINAL = 15;

export function severalAtOnce<Item, Result>(items: Item[], work: (item: Item, index: number) => Promise<Result>) {
  return new PQueue({ concurrency: USERS_AT_ONCE }).addAll(items.map((item, index) => () => work(item, index)));
}

export class Crowd {
  readonly users: User[] = [];
  readonly visitors: Visitor[] = [];

  constructor(
    private readonly server: TestServer,
    private readonly allowed: Host,
    private readonly random: () => number,
  ) {}

  /** Returns what did not start. */
  async gather(options: Options): Promise<string[]> {
    const stuck = await severalAtOnce(Array.from({ length: options.users }), (_, index) => this.add(index, options));
    for (const visitor of this.visitors) visitor.start();
    return stuck.flat();
  }

  expectFault(victims = this.users): void {
    for (const visitor of this.visitorsOf(victims)) visitor.expectFault();
  }

  /** Waits until each of their terminals has run another line and their apps answer. Returns what does not. */
  async awaitWork(users = this.users): Promise<string[]> {
    const marks = users.flatMap(({ id, typists }) => typists.map((one) => ({ id, one, count: one.confirmed.length })));
    for (const { one } of marks) one.hurry(marks.length * HURRY_MS_PER_TERMINAL);
    const stuck = () => marks.filter(({ one, count }) => one.confirmed.length === count);
    await untilNone(() => stuck().length);
    const silent = await Promise.all(this.visitorsOf(users).map((visitor) => visitor.recover()));
    return [...stuck().map(({ id, one }) => `${id} ${one.kind} ${one.file}`), ...silent.flat()];
  }

  /** A restart leaves every screen asleep. Memory that is read then would seem to grow as they wake. */
  async wakeScreens(): Promise<string[]> {
    for (const typist of this.users.flatMap(({ typists }) => typists)) typist.floodNext();
    // The first line to be confirmed may have been typed before.
    await this.awaitWork();
    return this.awaitWork();
  }

  async stop(): Promise<void> {
    await Promise.all([...this.users, ...this.visitors].map((actor) => actor.stop()));
  }

  private visitorsOf(users: User[]): Visitor[] {
    return this.visitors.filter(({ user }) => users.includes(user));
  }

  private async add(index: number, options: Options): Promise<string[]> {
    const { server, allowed, random } = this;
    const { id, token } = (await server.api('POST /api/admin/users', { body: { name: `user-${index}` } })).body;
    const count = Math.floor((options.terminals + index) / options.users);
    const terminals = Array.from({ length: count }, (_, at) => FIRST_KINDS[at] ?? 'shell');
    const hasChat = index < options.chats;
    const user = new User(server, id, token, { terminals, hasChat, pauseMs: options.pause * 1000, random });
    if (hasChat) await user.api('PUT /api/templates/current', { name: CHAT_TEMPLATE });
    const visitor = new Visitor(user, hasChat ? undefined : { allowed, barred: await startHost() });
    this.users.push(user);
    this.visitors.push(visitor);
    user.start();
    return this.awaitWork([user]);
  }
}
