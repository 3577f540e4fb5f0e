// The programs that a browser may ask for. It only ever gives a name.
import { basename } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { Config, Profile } from '../config/schema.ts';
import type { Template } from '../config/templates.ts';
import { SandtermError } from '../protocol/errors.ts';
import type { SandboxDriver } from '../sandbox/driver.ts';
import { isShell, LOGIN_SHELL } from '../sandbox/environment/shells.ts';
import type { StartupFiles } from '../sandbox/environment/startup-files.ts';
import type { Templates } from '../templates/templates.ts';

export interface Launch extends Profile {
  name: string;
  startupFiles?: StartupFiles;
  /** Called once the program has ended, or has failed to start. */
  release?(): void;
  /** Throws if the user no longer has this profile. Asked again last thing, since a start can outlast a switch of template. */
  check?(): void;
}

/** Profiles that the server makes up itself. Their names begin with @, which no configured one can. */
export type BuiltInProfiles = (userId: string, name: string) => Promise<Launch> | undefined;

/** For a built-in one whose program has outlived the server: takes again what it had borrowed. Returns `release`. */
export type RetakeProfile = (userId: string, name: string) => Launch['release'];

/** `name` is what the user asked for, which may be a built-in one that is made from `profile`. */
export function checkStillOffered(offered: Profile[], profile: Profile, name: string): void {
  if (offered.some((each) => isDeepStrictEqual(each, profile))) return;
  const problem = `Your profiles changed while "${name}" was starting. Open a new terminal.`;
  throw new SandtermError('PROFILE_NOT_FOUND', problem);
}

const profileOf = (command: string[]): Profile => ({ command, env: {}, persist: false });

function defaultProfiles({ hostEnv }: Config, { isolated, hasShell }: SandboxDriver): Record<string, Profile> {
  const own = hasShell ? hostEnv.SHELL && [hostEnv.SHELL, '-l'] : ['powershell.exe'];
  return { shell: profileOf((!isolated && own) || ['sh', '-c', LOGIN_SHELL]), claude: profileOf(['claude']) };
}

export class Profiles {
  constructor(
    private readonly config: Config,
    private readonly driver: SandboxDriver,
    private readonly templates: Templates,
    private readonly extras: { command?: string[]; builtIn?: BuiltInProfiles; retake?: RetakeProfile },
  ) {}

  of(userId: string): Launch[] {
    return this.under(this.templates.of(userId));
  }

  under(template?: Template): Launch[] {
    const profiles = template?.profiles ?? this.config.profiles ?? defaultProfiles(this.config, this.driver);
    const all = Object.entries(profiles).map(([name, profile]) => ({ ...profile, name }));
    const { command = [] } = this.extras;
    if (!command[0] || template?.profiles) return all;
    // It takes the first profile's place, under its own name.
    const name = basename(command[0]);
    return [{ ...profileOf(command), name }, ...all.slice(1).filter((other) => other.name !== name)];
  }

  defaultNameOf(userId: string): string {
    return this.of(userId)[0]?.name ?? '';
  }

  retake(userId: string, name: string): Launch['release'] {
    return this.extras.retake?.(userId, name);
  }

  async resolve(userId: string, name = this.defaultNameOf(userId)): Promise<Launch> {
    const own = this.of(userId);
    const found = own.find((profile) => profile.name === name);
    // A shell reads them itself.
    const startupFiles = found && !isShell(found) ? ('cached' as const) : undefined;
    const launch = found
      ? { ...found, startupFiles, check: () => checkStillOffered(this.of(userId), found, found.name) }
      : this.extras.builtIn?.(userId, name);
    if (launch) return launch;
    const known = own.map((profile) => profile.name).join(', ');
    throw new SandtermError('PROFILE_NOT_FOUND', `There is no profile "${name}". The profiles are: ${known}.`);
  }
}
