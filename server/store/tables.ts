// The tables as the migrations leave them, which explain the columns, and the builder of queries that is typed by them.
import {
  DummyDriver,
  type Generated,
  Kysely,
  SqliteAdapter,
  SqliteIntrospector,
  SqliteQueryCompiler,
  sql,
} from 'kysely';
import type { DriverName } from '../config/schema.ts';
import type { Chat, ChatImage } from '../protocol/chat.ts';

export type Flag = 0 | 1;
type Json = string;
/** It counts up as rows are added. */
interface Ordered {
  rowid: Generated<number>;
}

export const flag = (value: unknown): Flag => (value ? 1 : 0);

/** For `in`. It is one parameter, however long the list. */
export const listOf = <Value extends string | number>(values: Iterable<Value>) =>
  sql<Value>`(SELECT value FROM json_each(${JSON.stringify([...values])}))`;

export interface Tables {
  settings: { name: string; value: Json };
  users: Ordered & {
    id: string;
    name: string;
    admin: Flag;
    issuer: string | null;
    subject: string | null;
    createdAt: number;
    removedAt: number | null;
  };
  claims: { userId: string; email: string | null; fullName: string | null; groups: Json };
  credentials: {
    id: string;
    userId: string;
    kind: 'key' | 'token' | 'device' | 'share';
    hash: Uint8Array;
    label: string;
    parentId: string | null;
    terminalId: string | null;
    writable: Generated<Flag>;
    createdAt: number;
    lastUsedAt: number | null;
    expiresAt: number | null;
  };
  audit: { id: Generated<number>; at: number; userId: string | null; actor: string; action: string; detail: Json };
  terminals: {
    id: string;
    userId: string;
    profile: string;
    name: string | null;
    persist: Flag;
    createdAt: number;
    exit: Json | null;
    position: number;
    program: string | null;
    leftBy: Json;
  };

  chats: Ordered & {
    id: string;
    userId: string;
    driver: DriverName;
    backend: string;
    title: string;
    cwd: string;
    model: string | null;
    permissionMode: Chat['permissionMode'];
    allowedTools: Json;
    sessionId: string | null;
    bytes: Generated<number>;
    createdAt: number;
    updatedAt: number;
    isHidden: Generated<0 | 1 | 2>;
  };
  runs: Ordered & { id: string; chatId: string; partialText: Generated<string>; outcome: Json | null; isPending: Flag };
  messages: {
    position: Generated<number>;
    id: string;
    chatId: string;
    runId: string | null;
    isQueued: Flag;
    idempotencyKey: string | null;
    body: Json;
    credentialId: string | null;
  };
  images: Ordered & { messageId: string; position: number; mediaType: ChatImage['mediaType']; data: Uint8Array };
  messageWords: { rowid: number; words: string };
  unindexedMessages: { position: number; userId: string };
  chatCheckpoints: Ordered & { chatId: string; programId: string; part: string; value: Json };
  chatProgress: { chatId: string; part: string; value: Json };
  chatOffers: { userId: string; backend: string; offer: Json };
  chatSteps: {
    id: Generated<number>;
    chatId: string;
    kind: 'run' | 'undo' | 'gap';
    runId: string | null;
    anchor: number;
    folder: string;
    before: string | null;
    after: string | null;
    omitted: Json | null;
    files: Generated<Json>;
    problem: string | null;
    isUncertain: Generated<Flag>;
    toldIn: string | null;
    startedAt: number;
    endedAt: number | null;
  };
  snapshotStores: { userId: string; driver: DriverName; folder: string; prunedAt: number };

  gatewayTokens: { userId: string; salt: string };
  gatewayUsage: {
    day: string;
    userId: string;
    name: string;
    requests: number;
    inputTokens: number;
    outputTokens: number;
    cacheWriteTokens: number;
    cacheReadTokens: number;
  };
  previewPasses: Ordered & {
    id: string;
    userId: string;
    port: number;
    kind: 'link' | 'visit' | 'share';
    hash: Uint8Array;
    label: string;
    parentId: string | null;
    createdAt: number;
    expiresAt: number;
  };
  egressRules: Ordered & { id: string; allow: string; userId: string | null; createdAt: number };
  pushSubscriptions: Ordered & {
    userId: string;
    endpoint: string;
    credentialId: string;
    p256dh: string;
    auth: string;
    showsText: Flag;
  };
  pushedRequests: { chatId: string; requestId: string };

  userSettings: {
    userId: string;
    gitName: string | null;
    gitEmail: string | null;
    timeZone: string | null;
    dotfiles: string | null;
    browserTimeZone: string | null;
    revision: Generated<number>;
  };
  secrets: { userId: string; name: string; sealed: Uint8Array; updatedAt: number };
  templateChoices: { userId: string; name: string; isWithdrawn: Flag };
  keptAwake: { userId: string; since: number; until: number };
  disks: { userId: string; record: Json };
  setupJobs: { userId: string; kind: string; record: Json };
}

/** It only builds queries. The store runs them. */
export const tables = new Kysely<Tables>({
  dialect: {
    createAdapter: () => new SqliteAdapter(),
    createDriver: () => new DummyDriver(),
    createIntrospector: (db) => new SqliteIntrospector(db),
    createQueryCompiler: () => new SqliteQueryCompiler(),
  },
});
