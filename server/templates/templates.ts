// Each user's template, and the settings that follow from it. switches.ts changes it.
import type { Users } from '../auth/users.ts';
import type { Config, SandboxSettings } from '../config/schema.ts';
import { settingsWith, type Template, templateNamed } from '../config/templates.ts';
import { DEFAULT_TEMPLATE } from '../protocol/constants.ts';
import type { Choices } from './choices.ts';
import { type Candidate, isOffered } from './offers.ts';

export class Templates {
  private readonly config: Config;
  private readonly users: Users;

  constructor(
    { config, users }: { config: Config; users: Users },
    readonly choices: Choices,
  ) {
    [this.config, this.users] = [config, users];
  }

  /** In the config's order, and without the default. */
  offeredTo(userId: string): Map<string, Template> {
    const all = Object.entries(this.config.templates);
    const candidate = all.length > 0 && this.candidate(userId);
    return new Map(candidate ? all.filter(([, template]) => isOffered(template, candidate)) : []);
  }

  /** Undefined for the default. The offer is checked each time, so a lost template never counts. */
  of(userId: string): Template | undefined {
    const choice = this.choices.of(userId);
    const template = choice && !choice.isWithdrawn ? templateNamed(this.config, choice.name) : undefined;
    return template && isOffered(template, this.candidate(userId)) ? template : undefined;
  }

  nameOf(userId: string): string {
    return (this.of(userId) && this.choices.of(userId)?.name) ?? DEFAULT_TEMPLATE;
  }

  settingsFor(userId: string): SandboxSettings {
    const template = this.of(userId);
    return template ? settingsWith(this.config.sandbox, template) : this.config.sandbox;
  }

  private candidate(userId: string): Candidate {
    const name = this.users.provenNameOf(userId);
    return { names: name ? [userId, name] : [userId], groups: this.users.claimsOf(userId).groups };
  }
}
