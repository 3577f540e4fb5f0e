// Builds the parts of a running server, keeps their housekeeping going, and takes them down in order.

import { Connections } from './auth/connections.ts';
import type { Principal } from './auth/credentials.ts';
import { IdentityHeader } from './auth/identity-header.ts';
import { RequestRate } from './auth/request-rate.ts';
import { Site } from './auth/site.ts';
import { Tickets } from './auth/tickets.ts';
import { acpBackends } from './chat/acp/backend.ts';
import { Chats } from './chat/chats.ts';
import { claudeCode } from './chat/claude/backend.ts';
import { launchChatProfile, loadChatOfProfile, retakeChatProfile } from './chat/terminal-profiles.ts';
import type { DriverName } from './config/schema.ts';
import type { DataFolder } from './data-folder.ts';
import { DISK_TICK_MS, Disks } from './disk/disks.ts';
import { Egress } from './egress/egress.ts';
import { startGateway } from './gateway/gateway.ts';
import { MemoryBudget } from './memory/budget.ts';
import { Previews } from './previews/previews.ts';
import { OWNER_ID } from './protocol/constants.ts';
import { SandtermError } from './protocol/errors.ts';
import { Push } from './push/push.ts';
import { Recordings } from './recordings/recordings.ts';
import { Tunnels } from './remote/tunnels.ts';
import { checkSandboxSettings } from './sandbox/check-settings.ts';
import { overLimit } from './sandbox/disk-state.ts';
import { createDriver } from './sandbox/drivers/index.ts';
import { KeepAwake } from './sandbox/keep-awake.ts';
import { reap, reaperIntervalMs } from './sandbox/reaper.ts';
import { Sandboxes } from './sandbox/sandboxes.ts';
import { Preferences } from './settings/preferences.ts';
import { Secrets } from './settings/secrets.ts';
import { SshKeys } from './settings/ssh-keys.ts';
import { Setup } from './setup/setup.ts';
import { checkTemplates } from './templates/check.ts';
import { Choices } from './templates/choices.ts';
import { TemplateSwitches } from './templates/switches.ts';
import { Templates } from './templates/templates.ts';
import { serverStopped } from './terminal/endings.ts';
import { Profiles } from './terminal/profiles.ts';
import { TerminalStore } from './terminal/store.ts';
import { Terminals } from './terminal/terminals.ts';

/** Commands beside the server revoke through the database, so it is polled. Sockets close within this time. */
const REVOCATION_CHECK_MS = 500;
const PRUNE_TERMINALS_MS = 5000;
/** A reload or a sign-in withdraws at once. This is for the start, and for a stop that failed. */
const WITHDRAW_AGAIN_MS = 5000;
const WARN_UNSAVED_MS = 2000;
const AUDIT_TRAFFIC_MS = 5000;
const PRUNE_RECORDINGS_MS = 60_000;
const INDEX_MESSAGES_MS = 2000;
const PRUNE_AUDIT_MS = 10 * 60_000;

export type Services = Awaited<ReturnType<typeof startServices>>;

export async function startServices(
  folder: DataFolder,
  driverName: DriverName,
  { command, restoreTerminals = true }: { command?: string[]; restoreTerminals?: boolean } = {},
) {
  const { config, store, log, saved, credentials, users, audit } = folder;
  const { instanceId } = saved;
  checkSandboxSettings(config, driverName);
  folder.reloader.vet((next) => checkSandboxSettings(next, driverName));
  checkTemplates(config, driverName);
  folder.reloader.vet((next) => checkTemplates(next, driverName));
  const memory = new MemoryBudget(config.limits);
  const templates = new Templates(folder, await Choices.load(store));
  const egress = new Egress(folder, driverName, templates);
  await egress.grants.load();
  const driver = await createDriver(driverName, config, instanceId);
  const gateway = await startGateway(folder, driver, templates, memory);
  if (gateway) egress.ownPorts.push(gateway.port);
  const preferences = new Preferences(folder, (userId) => sandboxes.of(userId));
  const secrets: Secrets = await Secrets.load(folder, (userId) => ({
    hasGateway: !!gateway,
    hasAllowList: sandboxes.of(userId).settings.network === 'allowlist',
    lacksShell: !setup.hasShell(userId),
    env: sandboxes.of(userId).settings.env,
  }));
  const sandboxes: Sandboxes = new Sandboxes(driver, config, {
    instanceId,
    log,
    memory,
    settingsFor: (userId) => templates.settingsFor(userId),
    secretsFor: (userId) => secrets.variables(userId),
    hasShell: (userId) => setup.hasShell(userId),
    envFor: (userId) => ({
      ...preferences.variables(userId),
      ...gateway?.envFor(userId),
      ...egress.envFor(sandboxes.of(userId)),
    }),
    async prepare(sandbox) {
      await preferences.prepare(sandbox);
      await egress.prepare(sandbox);
      await gateway?.prepare(sandbox);
      await disks.prepare(sandbox);
    },
    services: [...(gateway?.services ?? []), egress.service],
    standsApart: !restoreTerminals,
  });
  users.changes.on('claims', (userId) => void preferences.apply(userId));
  const chats = await Chats.load(folder, sandboxes, memory, driverName, claudeCode, acpBackends(config.chat.backends));
  folder.reloader.onChange(
    (keys) => keys.includes('chat.backends') && chats.setBackends(acpBackends(config.chat.backends)),
  );
  // The secret may be Claude Code's key.
  secrets.changes.on('change', (userId) => chats.readiness.forget(userId));
  const push = new Push(folder, driverName, chats);
  const disks = new Disks(folder, sandboxes);
  // An agent could not save its transcript.
  disks.changes.on('held', (userId) => chats.abortAll(userId, overLimit()));
  // Nothing could be written to a sandbox that was held.
  disks.changes.on('change', (userId) => void (sandboxes.of(userId).disk.isHeld || preferences.apply(userId)));
  const keepAwake = new KeepAwake(sandboxes, store);
  const setup: Setup = new Setup(folder, sandboxes, secrets, (userId) => profiles.of(userId));
  disks.changes.on('released', (userId) => setup.of(userId).catchUp());
  const profiles: Profiles = new Profiles(config, driver, templates, {
    command,
    builtIn: (userId, name) => launchChatProfile(chats, userId, name) ?? setup.folderProfile(userId, name),
    retake: (userId, name) => retakeChatProfile(chats, userId, name),
  });
  const recordings = new Recordings(folder, memory);
  const terminalStore = new TerminalStore(store, config.dataDir, memory);
  const terminals = new Terminals(config, sandboxes, profiles, recordings, terminalStore, memory, log);
  const templateSwitches = new TemplateSwitches(folder, templates, sandboxes);
  templateSwitches.changes.on('change', (userId) => {
    egress.applyRules();
    chats.readiness.forget(userId);
  });
  const connections = new Connections(credentials, config.limits);
  const tunnels = new Tunnels(config, audit);
  folder.reloader.onChange(() => tunnels.closeForbidden());
  const site = new Site(config);
  const previews = new Previews(folder, sandboxes, site);
  const noteSignIn = (who: Principal) => audit.record(who, 'session.sign-in', { method: 'header' });
  const identityHeader =
    config.auth.header && new IdentityHeader(config.auth.header, config.trustedProxies, users, credentials, noteSignIn);

  const timers = new Map<string, NodeJS.Timeout>();
  /** Runs a job now and then again and again, never two at once. A lasting failure is logged once. */
  function repeat(name: string, intervalMs: number | (() => number), job: () => unknown): Promise<void> {
    let isBusy = false;
    let lastFailure: string | undefined;
    const run = async () => {
      if (isBusy) return;
      isBusy = true;
      try {
        await job();
        lastFailure = undefined;
      } catch (err) {
        if (String(err) !== lastFailure && !store.isClosed) log.warn({ err }, `${name} failed`);
        lastFailure = String(err);
      }
      isBusy = false;
    };
    const schedule = () => {
      clearInterval(timers.get(name));
      timers.set(name, setInterval(run, typeof intervalMs === 'number' ? intervalMs : intervalMs()));
    };
    schedule();
    folder.reloader.onChange(schedule);
    return run();
  }

  async function endRevoked(): Promise<void> {
    await Promise.all([connections.closeRevoked(), previews.closeRevoked(), chats.stopRevoked()]);
  }

  function stopRemovedUsers(): Promise<unknown> {
    const removed = new Set(users.removedIds());
    const cause = new SandtermError('UNAUTHORIZED', 'Your account was removed.');
    return Promise.all(sandboxes.active().map((sandbox) => removed.has(sandbox.id) && sandbox.stop(cause)));
  }

  await Promise.all([disks.load(), keepAwake.load(), push.expectPages()]);
  const [jobs, records, leftovers] = await Promise.all([setup.store.all(), terminalStore.all(), chats.findLeftovers()]);
  await Promise.all(records.map(({ userId, profile }) => loadChatOfProfile(chats, userId, profile)));
  // The host is always there, and may hold the programs of an earlier run.
  if (!driver.isolated) await driver.start({ id: OWNER_ID, settings: config.sandbox }, () => {});
  // With no wait between them, since the first sandbox that is adopted ends the programs that nothing has claimed.
  if (restoreTerminals) setup.restore(jobs);
  chats.restore(leftovers, { standsApart: !restoreTerminals });
  // A server that stands apart may have been started without the config that names the templates.
  if (restoreTerminals) {
    terminals.restore(records);
    void repeat('withdrawing lost templates', WITHDRAW_AGAIN_MS, () => templateSwitches.withdrawLost());
  }
  void repeat(
    'adopting and reaping sandboxes',
    () => reaperIntervalMs(config.sandbox),
    () => reap(sandboxes),
  );
  void repeat('ending what was revoked', REVOCATION_CHECK_MS, endRevoked);
  void repeat("stopping removed users' sandboxes", REVOCATION_CHECK_MS, stopRemovedUsers);
  const pruneTerminalsMs = () => Math.min(PRUNE_TERMINALS_MS, config.terminals.keepExited);
  void repeat('pruning terminals', pruneTerminalsMs, () => terminals.prune());
  const pruneRecordingsMs = () => Math.min(PRUNE_RECORDINGS_MS, config.recordings.retention);
  void repeat('pruning recordings', pruneRecordingsMs, () => recordings.prune());
  void repeat('watching disks', DISK_TICK_MS, () => disks.tick());
  void repeat('warning of unsaved terminals', WARN_UNSAVED_MS, () => terminals.warnOfUnsaved());
  void repeat('indexing messages', INDEX_MESSAGES_MS, () => chats.search.catchUp());
  void repeat('auditing traffic', AUDIT_TRAFFIC_MS, () => egress.traffic.writeAudit());
  void repeat('pruning the audit log', PRUNE_AUDIT_MS, () => audit.prune(config.audit.retention));

  async function stop({ keepPrograms = false } = {}): Promise<void> {
    timers.forEach(clearInterval);
    push.close();
    const measuring = disks.close();
    await chats.close(keepPrograms);
    await sandboxes.leave(serverStopped(), keepPrograms);
    await terminals.close(keepPrograms);
    await setup.close();
    await measuring;
    sandboxes.close();
    egress.close();
    await gateway?.close();
  }

  return {
    ...folder,
    driverName,
    memory,
    site,
    previews,
    tickets: new Tickets(),
    requestRate: new RequestRate(config.limits),
    identityHeader,
    connections,
    tunnels,
    endRevoked,
    egress,
    gateway,
    preferences,
    secrets,
    sshKeys: new SshKeys(),
    sandboxes,
    templates,
    templateSwitches,
    terminals,
    recordings,
    chats,
    push,
    disks,
    keepAwake,
    setup,
    stop,
  };
}
