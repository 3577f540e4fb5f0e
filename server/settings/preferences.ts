// A user's settings with their defaults, and how the git identity and the time zone reach the user's programs.
import type { DataFolder } from '../data-folder.ts';
import { OWNER_ID } from '../protocol/constants.ts';
import type { UserSettings, UserSettingsChange } from '../protocol/settings.ts';
import type { RunningSandbox } from '../sandbox/running.ts';
import type { ExistingSandbox } from '../sandbox/sandbox.ts';
import { GitIdentity } from './git-identity.ts';
import type { SettingName } from './store.ts';
import { checkChange, isEmail, isGitName } from './values.ts';

export class Preferences {
  /** Of each user's newest run of their sandbox. */
  private readonly gitIdentities = new Map<string, GitIdentity>();

  constructor(
    private readonly folder: Pick<DataFolder, 'config' | 'log' | 'users' | 'userSettings'>,
    private readonly sandboxOf: (userId: string) => ExistingSandbox,
  ) {}

  describe(userId: string): UserSettings {
    const { browserTimeZone, ...chosen } = this.folder.userSettings.get(userId);
    const timeZone = this.defaultTimeZone(userId, browserTimeZone);
    return { ...chosen, defaults: { ...this.defaultIdentity(userId), timeZone } };
  }

  /** Resolves, with the names of the values that were new, once a running sandbox has them. */
  async change(userId: string, change: UserSettingsChange): Promise<SettingName[]> {
    const { userSettings } = this.folder;
    const before = JSON.stringify(this.variables(userId));
    const changed = userSettings.set(userId, checkChange(change));
    if (changed.includes('gitName') || changed.includes('gitEmail')) await this.applyGitIdentity(userId);
    if (JSON.stringify(this.variables(userId)) !== before) userSettings.noteNewVariables(userId);
    return changed;
  }

  variables(userId: string): Record<string, string> {
    const { timeZone, browserTimeZone } = this.folder.userSettings.get(userId);
    const TZ = timeZone ?? this.defaultTimeZone(userId, browserTimeZone);
    return { ...(TZ && { TZ }), ...this.gitIdentities.get(userId)?.variables };
  }

  /** For a sandbox that is starting. Never rejects. */
  prepare(sandbox: RunningSandbox): Promise<void> {
    this.gitIdentities.set(sandbox.id, new GitIdentity(sandbox, this.folder));
    return this.applyGitIdentity(sandbox.id);
  }

  /** A stopped sandbox gets it at its next start. Never rejects. */
  async applyGitIdentity(userId: string): Promise<void> {
    if (!['starting', 'running'].includes(this.sandboxOf(userId).state)) return;
    await this.gitIdentities.get(userId)?.apply(() => {
      const { gitName, gitEmail, defaults } = this.describe(userId);
      return { name: gitName ?? defaults.gitName, email: gitEmail ?? defaults.gitEmail };
    });
  }

  /** The operator's choice comes before the browser's guess. The host keeps its own zone. */
  private defaultTimeZone(userId: string, browserTimeZone: string | null): string | null {
    const { isolated, settings } = this.sandboxOf(userId);
    return settings.env.TZ || (isolated ? browserTimeZone : null);
  }

  /** A proxy's header and `sandterm user add` give only a name, which is often an address. */
  private defaultIdentity(userId: string): Omit<UserSettings['defaults'], 'timeZone'> {
    const { users } = this.folder;
    const name = userId === OWNER_ID ? undefined : users.find(userId)?.name;
    if (!name) return { gitName: null, gitEmail: null };
    const { fullName, email } = users.claimsOf(userId);
    return {
      gitName: [fullName ?? '', isEmail(name) ? name.slice(0, name.indexOf('@')) : name].find(isGitName) ?? null,
      gitEmail: [email ?? '', name].find(isEmail) ?? null,
    };
  }
}
