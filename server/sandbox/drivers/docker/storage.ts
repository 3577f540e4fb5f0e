// A sandbox's two lasting folders, the workspace and the home: in volumes, or under a folder of the host.
import { statSync } from 'node:fs';
import { join } from 'node:path';
import type Docker from 'dockerode';
import type { SandboxSettings } from '../../../config/schema.ts';
import { SandtermError } from '../../../protocol/errors.ts';
import { fittingCommand, HOME, type ImageFit, parseFit, WORKSPACE } from '../../environment/image-user.ts';
import { ignoring } from './engine.ts';
import { outputOf, runOnce } from './run-once.ts';

export const ROOT = '0:0';
const FOLDERS = { workspace: WORKSPACE, home: HOME };

/** At its usual place, the home would hide the image's own files. */
const HOME_ASIDE = '/.sandterm-home';
const EMPTY = ['/bin/sh', '-c', 'PATH=/usr/bin:/bin:/usr/sbin:/sbin; find "$@" -mindepth 1 -delete', 'sh'];

const failure = (said: string) =>
  new SandtermError('SANDBOX_UNAVAILABLE', `Could not set up the sandbox's folders: ${said.trim().slice(-500)}`);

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

  get mounts(): Pick<Docker.HostConfig, 'Binds' | 'Mounts'> {
    return {
      Binds: this.ownFolders.map(({ source, target }) => this.bind(source, target)),
      Mounts: this.hostWorkspace ? [{ Type: 'bind', Source: this.hostWorkspace.path, Target: WORKSPACE }] : [],
    };
  }

  homeAt(target: string): string {
    return this.bind(this.sourceOf('home'), target);
  }

  /** A new volume or host folder is root's, whatever the image. The one container that mends that also reads the image. */
  async prepare({ Id, Config }: Docker.ImageInspectInfo): Promise<ImageFit> {
    if (!this.settings.workspaceRoot) {
      await Promise.all(
        this.ownFolders.map(({ source }) => this.docker.createVolume({ Name: source, Labels: this.labels })),
      );
    }
    const command = fittingCommand('docker', this.user, { id: Id, user: Config.User });
    const said = await outputOf(this.docker, { ...this.asRoot(command), Image: Id });
    const fit = parseFit(said);
    if (!fit) throw failure(said);
    return fit;
  }

  async remove(): Promise<void> {
    if (this.settings.workspaceRoot) {
      const said = await runOnce(this.docker, this.asRoot(EMPTY));
      if (said !== undefined) throw failure(said);
      return;
    }
    for (const { source } of this.ownFolders) await this.docker.getVolume(source).remove().catch(ignoring(404));
  }

  get ownFolders(): { source: string; target: string }[] {
    return Object.entries(FOLDERS)
      .filter(([, target]) => !(this.hostWorkspace && target === WORKSPACE))
      .map(([kind, target]) => ({ source: this.sourceOf(kind), target }));
  }

  private sourceOf(kind: string): string {
    const { workspaceRoot } = this.settings;
    return workspaceRoot ? join(workspaceRoot, this.name, kind) : `${this.name}-${kind}`;
  }

  /** `nocopy`: an empty volume would otherwise take the owner of the image's folder again at every start. */
  private bind(source: string, target: string): string {
    return `${source}:${target}${this.settings.workspaceRoot ? '' : ':nocopy'}`;
  }

  /** The command is given the folders. Its HOME is not the user's, so no file of theirs is run. */
  private asRoot(command: string[]): Docker.ContainerCreateOptions {
    const folders = this.ownFolders.map(({ source, target }) => ({
      source,
      at: target === HOME ? HOME_ASIDE : target,
    }));
    return {
      name: `${this.name}-setup`,
      Image: this.settings.image,
      Entrypoint: command,
      Cmd: folders.map(({ at }) => at),
      User: ROOT,
      Env: ['HOME=/'],
      Labels: this.labels,
      HostConfig: {
        Binds: folders.map(({ source, at }) => `${source}:${at}`),
        CapAdd: ['CHOWN', 'DAC_OVERRIDE', 'FOWNER'],
        Runtime: this.settings.runtime,
      },
    };
  }
}
