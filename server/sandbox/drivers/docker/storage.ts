// A sandbox's two lasting folders, the workspace and the home: in volumes, or under a folder of the host.
import { statSync } from 'node:fs';
import { join } from 'node:path';
import type Docker from 'dockerode';
import type { SandboxSettings } from '../../../config/schema.ts';
import { SandtermError } from '../../../protocol/errors.ts';
import { ignoring } from './engine.ts';
import { runOnce } from './run-once.ts';

export const WORKSPACE = '/workspace';
export const HOME = '/home/sandbox';
export const ROOT = '0:0';
const FOLDERS = { workspace: WORKSPACE, home: HOME };

/** Changes owners only where the top folder shows that it is needed. -h leaves the targets of links alone. */
const GIVE_TO_USER = `user=$1; shift
for folder; do [ "$(stat -c %u:%g "$folder")" = "$user" ] || chown -hR "$user" "$folder" || exit; done`;
const EMPTY = 'find "$@" -mindepth 1 -delete';

export interface HostWorkspace {
  path: string;
  /** Whether the engine is. */
  isRootless: boolean;
}

export class Storage {
  constructor(
    private readonly docker: Docker,
    private readonly settings: SandboxSettings,
    private readonly name: string,
    private readonly labels: Record<string, string>,
    private readonly hostWorkspace?: HostWorkspace,
  ) {}

  /** A host workspace is never given away, so the sandbox runs as whoever owns it, unless that is root. */
  get user(): string {
    if (!this.hostWorkspace) return this.settings.user;
    const { path, isRootless } = this.hostWorkspace;
    const folder = statSync(path, { throwIfNoEntry: false });
    if (!folder) throw new SandtermError('SANDBOX_UNAVAILABLE', `The workspace ${path} is gone.`);
    // There, uid 0 is the host's ordinary user, and the only one who can write to their folder.
    if (isRootless) return ROOT;
    return folder.uid ? `${folder.uid}:${folder.gid}` : this.settings.user;
  }

  /** `nocopy`: an empty volume would otherwise take the owner of the image's folder again at every start. */
  get mounts(): Pick<Docker.HostConfig, 'Binds' | 'Mounts'> {
    const flags = this.settings.workspaceRoot ? '' : ':nocopy';
    return {
      Binds: this.ownFolders.map(({ source, target }) => `${source}:${target}${flags}`),
      Mounts: this.hostWorkspace ? [{ Type: 'bind', Source: this.hostWorkspace.path, Target: WORKSPACE }] : [],
    };
  }

  /** A new volume or host folder is root's, whatever the image. */
  async prepare(): Promise<void> {
    if (!this.settings.workspaceRoot) {
      await Promise.all(
        this.ownFolders.map(({ source }) => this.docker.createVolume({ Name: source, Labels: this.labels })),
      );
    }
    await this.runAsRoot(GIVE_TO_USER, [this.user]);
  }

  async remove(): Promise<void> {
    if (this.settings.workspaceRoot) return this.runAsRoot(EMPTY, []);
    for (const { source } of this.ownFolders) await this.docker.getVolume(source).remove().catch(ignoring(404));
  }

  get ownFolders(): { source: string; target: string }[] {
    const { workspaceRoot } = this.settings;
    return Object.entries(FOLDERS)
      .filter(([, target]) => !(this.hostWorkspace && target === WORKSPACE))
      .map(([kind, target]) => ({
        source: workspaceRoot ? join(workspaceRoot, this.name, kind) : `${this.name}-${kind}`,
        target,
      }));
  }

  /** Its HOME is not the user's, so no file of theirs is run. */
  private async runAsRoot(script: string, args: string[]): Promise<void> {
    const said = await runOnce(this.docker, {
      name: `${this.name}-setup`,
      Image: this.settings.image,
      Entrypoint: ['/bin/sh', '-c', `PATH=/usr/bin:/bin:/usr/sbin:/sbin; ${script}`, 'sh'],
      Cmd: [...args, ...this.ownFolders.map(({ target }) => target)],
      User: ROOT,
      Env: ['HOME=/'],
      Labels: this.labels,
      HostConfig: {
        Binds: this.ownFolders.map(({ source, target }) => `${source}:${target}`),
        CapAdd: ['CHOWN', 'DAC_OVERRIDE', 'FOWNER'],
        Runtime: this.settings.runtime,
      },
    });
    if (said === undefined) return;
    throw new SandtermError('SANDBOX_UNAVAILABLE', `Could not set up the sandbox's folders: ${said}`);
  }
}
