// A user's settings with their defaults, and how the git identity and the time zone reach the user's programs.
import type { DataFolder } from '../data-folder.ts';
import { OWNER_ID } from '../protocol/constants.ts';
import type { UserSettings, UserSettingsChange } from '../protocol/settings.ts';
import type { RunningSandbox } from '../sandbox/running.ts';
import type { ExistingSandbox } from '../sandbox/sandbox.ts';
import { GitIdentity } from './git-identity.ts';
import type { SettingName } from './store.ts';
import { checkChange, isEmail, isGitName } from './values.ts';
import { ZoneData } from './zone-data.ts';

export class Preferences {
  /** Of each user's newest run of their sandbox. */
  private readonly runs = new Map<string, { git: GitIdentity; zones: ZoneData }>();

  constructor(
    private readonly folder: Pick<DataFolder, 'config' | 'log' | 'users' | 'userSettings'>,
    private readonly sandboxOf: (userId: string) => ExistingSandbox,
  ) {}

  describe(userId: string): UserSettings {
    const { browserTimeZone, ...chosen } = this.folder.userSettings.get(userId);
    const { isolated, settings } = this.sandboxOf(userId);
    const timeZone = settings.env.TZ || (isolated ? browserTimeZone : null);
    return { ...chosen, defaults: { ...this.defaultIdentity(userId), timeZone } };
  }

  /** Resolves, with the names of the values that were new, once a running sandbox has them. */
  async change(userId: string, change: UserSettingsChange): Promise<SettingName[]> {
    const { userSettings } = this.folder;
    const before = JSON.stringify(this.variables(userId));
    const changed = await userSettings.set(userId, checkChange(change));
    await this.apply(userId);
    if (JSON.stringify(this.variables(userId)) !== before) await userSettings.noteNewVariables(userId);
    return changed;
  }

  variables(userId: string): Record<string, string> {
    const [zone, run] = [this.ownTimeZone(userId), this.runs.get(userId)];
    return { ...(zone && { TZ: run?.zones.spell(zone) ?? zone }), ...run?.git.variables };
  }

  /** For a sandbox that is starting. Never rejects. */
  prepare(sandbox: RunningSandbox): Promise<void> {
    this.runs.set(sandbox.id, { git: new GitIdentity(sandbox, this.folder), zones: new ZoneData(sandbox) });
    return this.apply(sandbox.id);
  }

  /** Does nothing that is done already. A stopped sandbox is brought up to date at its next start. Never rejects. */
  async apply(userId: string): Promise<void> {
    const run = this.runs.get(userId);
    if (!run || !['starting', 'running'].includes(this.sandboxOf(userId).state)) return;
    const identity = () => {
      const { gitName, gitEmail, defaults } = this.describe(userId);
      return { name: gitName ?? defaults.gitName, email: gitEmail ?? defaults.gitEmail };
    };
    await Promise.all([run.git.apply(identity), this.ownTimeZone(userId) && run.zones.look()]);
  }

  /** The operator's choice comes before the browser's guess. The host keeps its own zone. */
  private ownTimeZone(userId: string): string | null {
    const { timeZone, browserTimeZone } = this.folder.userSettings.get(userId);
    const { isolated, settings } = this.sandboxOf(userId);
    return timeZone ?? (isolated && !settings.env.TZ ? browserTimeZone : null);
  }

  /** A proxy's header and `sandterm user add` give only a name, which is often an address. */
  private defaultIdentity(userId: string): Omit<UserSettings['defaults'], 'timeZone'> {
    const { users } = this.folder;
    const name = userId !== OWNER_ID && users.find(userId)?.name;
    if (!name) return { gitName: null, gitEmail: null };
    const { fullName, email } = users.claimsOf(userId);
    return {
      gitName: [fullName ?? '', isEmail(name) ? name.slice(0, name.indexOf('@')) : name].find(isGitName) ?? null,
      gitEmail: [email ?? '', name].find(isEmail) ?? null,
    };
  }
}
