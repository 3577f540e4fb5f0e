// Makes sure that the sandbox image is there: pulls it, or builds the default one.
import { createInterface } from 'node:readline';
import { stripVTControlCharacters } from 'node:util';
import type Docker from 'dockerode';
import { proxySettings, proxyVariables } from '../../../config/proxy.ts';
import { DEFAULT_IMAGE, type Environment, type SandboxSettings } from '../../../config/schema.ts';
import { packagePath } from '../../../package.ts';
import { SandtermError } from '../../../protocol/errors.ts';
import type { OnProgress } from '../../driver.ts';
import { engineError, ignoring } from './engine.ts';

const DOCKERFILE = 'Dockerfile.sandbox';
/** The engine reports every few kilobytes; people read a few lines a second. */
const PROGRESS_EVERY_MS = 200;
/** The engine says only which step of a build failed. Why is in that step's last output. */
const KEPT_OUTPUT_CHARS = 400;
const LOGIN_ADVICE = 'If the registry needs a login, pull the image yourself with `docker pull`.';
const LOOPBACK_URL = /^\w+:\/\/(.*@)?(localhost|127\.[\d.]+|\[::1\])(:|\/|$)/;

interface Report {
  stream?: string;
  status?: string;
  progressDetail?: { current?: number; total?: number };
  errorDetail?: { message?: string };
}

function describe({ stream, status, progressDetail: { current = 0, total } = {} }: Report): string | undefined {
  if (total) return `${status} ${Math.round((100 * current) / total)}%`;
  return stripVTControlCharacters(status ?? stream ?? '')
    .trim()
    .split('\n')[0]
    ?.slice(0, 120);
}

function lastWords(output: string): string {
  const isTheBuilders = (line: string) => /^(Step \d| ---> |Removing intermediate|$)/.test(line);
  return output
    .split('\n')
    .slice(1)
    .filter((line) => !isTheBuilders(line))
    .join('\n');
}

/** The engine keeps the proxy's variables out of the image, its history and its cache keys. */
export function buildOptions({ docker }: SandboxSettings, hostEnv: Environment): Docker.ImageBuildOptions {
  const proxy = proxySettings(hostEnv);
  return {
    buildargs: { ...proxyVariables(proxy), ...(docker.baseImage && { BASE_IMAGE: docker.baseImage }) },
    // A build has a loopback of its own otherwise.
    ...([proxy.httpProxy, proxy.httpsProxy].some((url) => LOOPBACK_URL.test(url)) && { networkmode: 'host' }),
  };
}

export class SandboxImage {
  private readonly builds: boolean;
  private readonly title: string;
  private fetching?: Promise<void>;
  private readonly watchers = new Set<OnProgress>();

  constructor(
    private readonly docker: Docker,
    private readonly name: string,
    private readonly buildOptions: Docker.ImageBuildOptions,
  ) {
    this.builds = name.split(':')[0] === DEFAULT_IMAGE;
    this.title = `${this.builds ? 'Building' : 'Pulling'} the image ${name}`;
  }

  /** Everyone who waits shares one download, and sees its progress. */
  async ensure(onProgress: OnProgress): Promise<void> {
    if (await this.docker.getImage(this.name).inspect().catch(ignoring(404))) return;
    onProgress(`${this.title}. This happens once, and may take a few minutes.`);
    this.watchers.add(onProgress);
    this.fetching ??= this.fetch().finally(() => {
      this.fetching = undefined;
      this.watchers.clear();
    });
    await this.fetching;
  }

  private async fetch(): Promise<void> {
    const { builds, title } = this;
    const tell = (message: string) => {
      for (const watcher of this.watchers) watcher(message);
    };
    let toldAt = 0;
    let output = '';
    try {
      const input = await (builds ? this.build() : this.docker.pull(this.name));
      for await (const line of createInterface({ input })) {
        const report: Report = JSON.parse(line || '{}');
        // The request itself succeeds; a failure comes as one more line.
        if (report.errorDetail) throw new SandtermError('SANDBOX_UNAVAILABLE', report.errorDetail.message ?? '');
        output = (output + stripVTControlCharacters(report.stream ?? '')).slice(-KEPT_OUTPUT_CHARS);
        const step = describe(report);
        if (!step || Date.now() - toldAt < PROGRESS_EVERY_MS) continue;
        toldAt = Date.now();
        tell(`${title}: ${step}`);
      }
    } catch (cause) {
      const lines = [`${title} failed. ${engineError(cause).message}`, builds ? lastWords(output) : LOGIN_ADVICE];
      throw new SandtermError('SANDBOX_UNAVAILABLE', lines.join('\n').trim(), { cause });
    }
  }

  private build(): Promise<NodeJS.ReadableStream> {
    const options = { ...this.buildOptions, t: this.name, dockerfile: DOCKERFILE, forcerm: true };
    return this.docker.buildImage({ context: packagePath(), src: [DOCKERFILE] }, options);
  }
}
