// Everyone's setup, dotfiles and clones, and who may have which.
import { EventEmitter } from 'node:events';
import { mayReach } from '../auth/reach.ts';
import type { Profile } from '../config/schema.ts';
import type { DataFolder } from '../data-folder.ts';
import { SandtermError } from '../protocol/errors.ts';
import { FOLDER_PROFILE_PREFIX, isCloneFolder } from '../protocol/git-url.ts';
import { type SetupInfo, SetupKindSchema } from '../protocol/setup.ts';
import { isShell } from '../sandbox/environment/shells.ts';
import type { Sandboxes } from '../sandbox/sandboxes.ts';
import type { Secrets } from '../settings/secrets.ts';
import { checkStillOffered, type Launch } from '../terminal/profiles.ts';
import { type JobRecord, JobStore } from './store.ts';
import { UserJobs } from './user-jobs.ts';

const needsShell = (what: string) =>
  new SandtermError('FORBIDDEN', `${what} can run any command, and this server's profiles give you no shell.`);

export class Setup {
  readonly changes = new EventEmitter<{ change: [userId: string] }>();
  private readonly byUser = new Map<string, UserJobs>();
  readonly store: JobStore;

  constructor(
    private readonly folder: Pick<DataFolder, 'config' | 'store' | 'log' | 'audit' | 'users' | 'userSettings'>,
    private readonly sandboxes: Sandboxes,
    private readonly secrets: Secrets,
    /** The first is the default. */
    private readonly profilesOf: (userId: string) => Profile[],
  ) {
    this.store = new JobStore(folder.store);
    sandboxes.changes.on('state', (userId) => this.of(userId).noteState());
    folder.userSettings.changes.on('change', (userId, changed) => {
      if (changed.includes('dotfiles')) void this.of(userId).noteDotfiles();
    });
  }

  /** Takes over from the server before. Call it before any sandbox is adopted. */
  restore(records: JobRecord[]): void {
    for (const record of records) this.of(record.userId).restore(record);
  }

  of(userId: string): UserJobs {
    const jobs =
      this.byUser.get(userId) ??
      new UserJobs(this.sandboxes.of(userId), {
        store: this.store,
        dotfilesUrl: () => this.folder.userSettings.get(userId).dotfiles,
        whyNoDotfiles: () => this.whyNoDotfiles(userId),
        secrets: () => Object.values(this.secrets.variables(userId)),
        onChange: () => this.changes.emit('change', userId),
        onEnd: (record) => this.audit(record),
      });
    this.byUser.set(userId, jobs);
    return jobs;
  }

  describe(userId: string): SetupInfo {
    const mayClone = this.sandboxes.driver.hasShell && this.hasShell(userId);
    return { jobs: this.of(userId).all.map((job) => job.describe()), mayClone };
  }

  /** Whether the operator has let this user run any command, by a profile or by ssh. */
  hasShell(userId: string): boolean {
    return mayReach(this.folder.config, userId, 'ssh') || this.profilesOf(userId).some(isShell);
  }

  private whyNoDotfiles(userId: string): SandtermError | undefined {
    if (this.sandboxes.driver.isolated) return this.hasShell(userId) ? undefined : needsShell('Dotfiles');
    return new SandtermError('FORBIDDEN', 'The local sandbox uses your own home folder, so it installs no dotfiles.');
  }

  requireClone(userId: string): void {
    if (!this.sandboxes.driver.hasShell) throw new SandtermError('FORBIDDEN', 'Run git clone in a terminal here.');
    if (!this.hasShell(userId)) throw needsShell('A clone');
  }

  /** The profile `@in:FOLDER`: the user's shell, else their default profile, in a folder of the workspace. */
  folderProfile(userId: string, name: string): Promise<Launch> | undefined {
    const cwd = name.slice(FOLDER_PROFILE_PREFIX.length);
    if (!name.startsWith(FOLDER_PROFILE_PREFIX) || !isCloneFolder(cwd) || !this.hasShell(userId)) return undefined;
    const profiles = this.profilesOf(userId);
    const profile = profiles.find(isShell) ?? profiles[0];
    const check = () => {
      if (!this.hasShell(userId)) throw needsShell('This terminal');
      if (profile) checkStillOffered(this.profilesOf(userId), profile, name);
    };
    return profile && Promise.resolve({ ...profile, name, cwd, check });
  }

  async purge(userId: string): Promise<void> {
    await Promise.all(SetupKindSchema.options.map((kind) => this.of(userId).forget(kind)));
  }

  /** Once the sandboxes have ended their programs or let go of them. */
  async close(): Promise<void> {
    await Promise.all([...this.byUser.values()].flatMap(({ all }) => all.map((job) => job.leave())));
  }

  /** Not the message, which may quote the output. */
  private audit({ userId, kind, state, url, folder }: JobRecord): void {
    const { audit, users, log } = this.folder;
    if (kind === 'setup' && state === 'failed') log.warn({ sandbox: userId }, 'sandbox.setup failed');
    audit.record({ userId, name: users.find(userId)?.name ?? userId }, `${kind}.end`, { outcome: state, url, folder });
  }
}
