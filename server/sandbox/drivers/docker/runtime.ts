// The volume from which sandboxes run their supervisor. It holds a Node.js of its own, so that any image will do.
import { createHash } from 'node:crypto';
import type Docker from 'dockerode';
import { DEFAULT_IMAGE, type SandboxSettings } from '../../../config/schema.ts';
import { SandtermError } from '../../../protocol/errors.ts';
import type { OnProgress } from '../../driver.ts';
import { RUNTIME_MOUNT } from '../../supervisor/pipe.ts';
import { packSource, readSource } from '../../supervisor/source.ts';
import { ignoring } from './engine.ts';
import { SandboxImage } from './image.ts';
import { runOnce } from './run-once.ts';
import { ROOT } from './storage.ts';

/** On a volume, and on a container with the name of its volume, or with why it has none. */
export const RUNTIME_LABEL = 'sandterm.runtime';
export const RUNTIME_PREFIX = 'sandterm-runtime-';
/** As in Dockerfile.sandbox. */
export const BASE_IMAGE = 'node:24-slim';
const SOURCE = '/sandterm-source';

function hashOf(source: [string, Buffer][], image = ''): string {
  const hash = createHash('sha256').update(image);
  for (const [name, bytes] of source) hash.update(name).update(bytes);
  return hash.digest('hex').slice(0, 16);
}

let version: string | undefined;

/** Changes only with the supervisor's own files. */
export function supervisorVersion(): string {
  version ??= hashOf(readSource());
  return version;
}

export interface RuntimeVolume {
  name: string;
  /** Makes sure that it is filled. `container` has it mounted, and need not run. */
  fill(container: Docker.Container): Promise<void>;
}

export class Runtime {
  private readonly filling = new Map<string, Promise<void>>();

  constructor(
    private readonly docker: Docker,
    private readonly settings: SandboxSettings,
    private readonly instanceId: string,
  ) {}

  /** Named by what goes into it, so that servers of one version share it. */
  async volume(onProgress: OnProgress): Promise<RuntimeVolume> {
    const image = await this.findNode(onProgress);
    const source = readSource();
    const name = RUNTIME_PREFIX + hashOf(source, image);
    await this.docker.createVolume({ Name: name, Labels: { [RUNTIME_LABEL]: '' } });
    const fill = async (container: Docker.Container) => {
      const found = await container.infoArchive({ path: `${RUNTIME_MOUNT}/runtime` }).catch(ignoring(404));
      if (found) return void found.resume?.();
      const filling =
        this.filling.get(name) ?? this.install(name, image, source).finally(() => this.filling.delete(name));
      this.filling.set(name, filling);
      await filling;
    };
    return { name, fill };
  }

  /** Removes the volumes of other versions, but for those that a container has, even a stopped one. */
  async removeOthers(current: string): Promise<void> {
    const { Volumes } = await this.docker.listVolumes({ filters: { name: [RUNTIME_PREFIX], dangling: ['true'] } });
    for (const { Name } of Volumes ?? []) {
      if (Name !== current && Name.startsWith(RUNTIME_PREFIX))
        await this.docker.getVolume(Name).remove().catch(ignoring(404, 409));
    }
  }

  /** The id of an image with Node.js in it. The default sandbox image has one, which saves a download. */
  private async findNode(onProgress: OnProgress): Promise<string> {
    const { supervisorImage, docker } = this.settings;
    const idOf = async (name: string) => (await this.docker.getImage(name).inspect().catch(ignoring(404)))?.Id;
    const name = supervisorImage ?? ((await idOf(DEFAULT_IMAGE)) ? DEFAULT_IMAGE : (docker.baseImage ?? BASE_IMAGE));
    await new SandboxImage(this.docker, name, {}).ensure(onProgress);
    return (await idOf(name)) ?? name;
  }

  private async install(volume: string, image: string, source: [string, Buffer][]): Promise<void> {
    const options: Docker.ContainerCreateOptions = {
      name: `sandterm-${this.instanceId}-runtime-setup`,
      Image: image,
      Entrypoint: ['node', `${SOURCE}/supervisor/install.js`],
      Cmd: [RUNTIME_MOUNT],
      User: ROOT,
      Env: ['NODE_OPTIONS='],
      HostConfig: { Binds: [`${volume}:${RUNTIME_MOUNT}`] },
    };
    const said = await runOnce(this.docker, options, packSource(source, SOURCE.slice(1)));
    if (said !== undefined) throw new SandtermError('SANDBOX_UNAVAILABLE', `Could not copy its Node.js: ${said}`);
  }
}
