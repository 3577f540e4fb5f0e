// `/events`: what each kind of event holds, and what makes it out of date. A new kind needs a schema, a reader and a cause.
import { setTimeout as sleep } from 'node:timers/promises';
import { mayReach } from '../auth/reach.ts';
import { PORTS_RECHECK_MS } from '../previews/ports.ts';
import type { EventKind } from '../protocol/events.ts';
import type { Services } from '../services.ts';
import { EventStream, type Readers } from './event-stream.ts';
import { describeSandbox } from './sandbox.ts';
import { describeMe } from './session.ts';
import { admit, peerOf } from './sockets.ts';
import type { App } from './types.ts';

/** Commands beside the server change users through the database, and tell nobody. */
const RECHECK_ME_MS = 5000;
const COUNTDOWN_STEP_MS = 1000;
/** A timer cannot be set as far ahead as `idleTimeout` may be. */
const LONGEST_RECHECK_MS = 3_600_000;
/** Each reading costs an exec. */
const FOREGROUND_GAP_MS = 1000;

function createReaders(services: Services, lastActivity: Map<string, number>): Readers {
  const { sandboxes, terminals, chats, egress } = services;
  return {
    me(who, recheckIn) {
      recheckIn(RECHECK_ME_MS);
      return { me: describeMe(services, who) };
    },
    sandbox({ userId }, recheckIn) {
      const sandbox = sandboxes.of(userId);
      const { stopsInMs, ...rest } = describeSandbox(sandbox);
      if (stopsInMs !== undefined) {
        const untilWarningMs = stopsInMs - sandbox.activity.warningMs;
        const soonestMs = Math.min(untilWarningMs, (rest.awakeUntil ?? Number.POSITIVE_INFINITY) - Date.now());
        recheckIn(Math.min(Math.max(soonestMs, COUNTDOWN_STEP_MS), LONGEST_RECHECK_MS));
      }
      return { sandbox: rest.stopsSoon ? { ...rest, stopsInMs } : rest };
    },
    chats: ({ userId }) => ({ busy: chats.busy(userId) }),
    terminals: ({ userId }) => ({ terminals: terminals.list(userId).map((terminal) => terminal.describe()) }),
    activity: ({ userId }) => ({ at: lastActivity.get(userId) ?? 0 }),
    settings: ({ userId }) => ({
      settings: services.preferences.describe(userId),
      secrets: services.secrets.list(userId),
      sshKeyAt: services.sshKeys.changedAt(userId),
    }),
    setup: ({ userId }) => services.setup.describe(userId),
    ports({ userId }, recheckIn) {
      if (!mayReach(services.config, userId, 'ports')) return undefined;
      recheckIn(PORTS_RECHECK_MS);
      return { ports: services.previews.ports.peek(userId) };
    },
    egress: ({ userId }) => (egress.isOnFor(userId) ? egress.describe(userId) : undefined),
    'egress.all': ({ role }) => (egress.isInUse && role === 'admin' ? { revision: egress.revision } : undefined),
    'disk.all': ({ role }) => (role === 'admin' ? { revision: services.disks.revision } : undefined),
    totals({ role }) {
      if (role !== 'admin') return undefined;
      const running = sandboxes.active().filter(({ state }) => state === 'running');
      return { sandboxes: running.length, terminals: terminals.countRunning() };
    },
  };
}

/** Returns the way to ask for a reading. Asks during a user's reading, or the gap after it, share the next one. */
function foregroundReader({ terminals, log }: Services): (userId: string) => Promise<void> {
  const [reading, wanted] = [new Set<string>(), new Set<string>()];
  return async (userId) => {
    wanted.add(userId);
    if (reading.has(userId)) return;
    reading.add(userId);
    while (wanted.delete(userId)) {
      await terminals.readForegrounds(userId).catch((err) => log.debug({ err }, 'could not read what terminals run'));
      await sleep(FOREGROUND_GAP_MS, undefined, { ref: false });
    }
    reading.delete(userId);
  };
}

export function eventRoutes(app: App, services: Services): void {
  const { sandboxes, terminals, chats, credentials } = services;
  const streams = new Map<EventStream, string>();
  const lastActivity = new Map<string, number>();
  const readers = createReaders(services, lastActivity);
  const readForegrounds = foregroundReader(services);

  const streamsOf = (userId: string) => [...streams.keys()].filter((stream) => streams.get(stream) === userId);
  function tell(userId: string, kind: EventKind): void {
    for (const stream of streamsOf(userId)) stream.noteChange(kind);
  }
  function tellWithTotals(userId: string, kind: EventKind): void {
    tell(userId, kind);
    for (const stream of streams.keys()) stream.noteChange('totals');
  }
  function noteActivity(userId: string): void {
    lastActivity.set(userId, Date.now());
    tell(userId, 'activity');
  }

  terminals.changes.on('change', (userId) => tellWithTotals(userId, 'terminals'));
  sandboxes.changes.on('state', (userId) => tellWithTotals(userId, 'sandbox'));
  sandboxes.changes.on('quiet', (userId) => {
    noteActivity(userId);
    if (streamsOf(userId).length > 0) void readForegrounds(userId);
  });
  const tellSettings = (userId: string) => tell(userId, 'settings');
  services.userSettings.changes.on('change', tellSettings);
  services.users.changes.on('claims', tellSettings);
  services.secrets.changes.on('change', tellSettings);
  services.templateSwitches.changes.on('change', tellSettings);
  services.sshKeys.changes.on('change', tellSettings);
  services.reloader.onChange(() => streams.forEach(tellSettings));
  services.setup.changes.on('change', (userId) => tell(userId, 'setup'));
  services.previews.ports.changes.on('change', (userId) => tell(userId, 'ports'));
  services.reloader.onChange(() => {
    for (const stream of streams.keys()) for (const kind of ['me', 'setup', 'ports'] as const) stream.noteChange(kind);
  });
  services.templateSwitches.changes.on('change', (userId) => tell(userId, 'me'));
  services.templateSwitches.changes.on('change', (userId) => tell(userId, 'setup'));
  services.egress.changes.on('change', (userId) => {
    for (const [stream, owner] of streams) {
      if (owner === (userId ?? owner)) stream.noteChange('egress');
      stream.noteChange('egress.all');
    }
  });
  services.disks.changes.on('change', (userId) => {
    tell(userId, 'sandbox');
    for (const stream of streams.keys()) stream.noteChange('disk.all');
  });
  chats.onStateChange((userId) => {
    noteActivity(userId);
    tell(userId, 'chats');
  });

  app.get(
    '/events',
    { websocket: true, config: { access: 'user', socket: true }, schema: { hide: true } },
    (socket, request) => {
      const { userId, credentialId } = request.principal;
      const peer = peerOf(services, socket, request);
      if (!admit(services, peer, request.principal)) return;
      const page = services.push.presence.join(userId);
      peer.onClose(page.leave);
      const stream = new EventStream(peer, readers, () => credentials.current(credentialId), page.report);
      streams.set(stream, userId);
      peer.onClose(() => streams.delete(stream));
      void readForegrounds(userId);
      // Nothing else looks at a stopped one, and its user should know what its next start will lose.
      if (sandboxes.of(userId).state === 'stopped') void sandboxes.of(userId).review();
    },
  );
}
