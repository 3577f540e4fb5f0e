// A cgroup of the soak's own, which caps memory as a container's does. A container would die with the engine.
import { existsSync, mkdirSync, readFileSync, rmdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { until } from './machine.ts';

const V1 = {
  root: '/sys/fs/cgroup/memory',
  limit: 'memory.limit_in_bytes',
  swap: 'memory.memsw.limit_in_bytes',
  peak: 'memory.max_usage_in_bytes',
  events: 'memory.oom_control',
};
const V2 = {
  root: '/sys/fs/cgroup',
  limit: 'memory.max',
  swap: 'memory.swap.max',
  peak: 'memory.peak',
  events: 'memory.events',
};
const FILES = existsSync(join(V1.root, V1.limit)) ? V1 : V2;

export class Cgroup {
  private readonly folder = join(FILES.root, `sandterm-soak-${process.pid}`);

  constructor(readonly limitBytes: number) {
    mkdirSync(this.folder);
    writeFileSync(join(this.folder, FILES.limit), `${limitBytes}`);
    // Version 1 limits memory and swap together.
    const swap = join(this.folder, FILES.swap);
    if (existsSync(swap)) writeFileSync(swap, `${FILES === V1 ? limitBytes : 0}`);
  }

  get peakBytes(): number {
    return Number(this.read(FILES.peak));
  }

  get kills(): number {
    return Number(/^oom_kill (\d+)/m.exec(this.read(FILES.events))?.[1]);
  }

  /** A command line that joins first, so that the program sees its limit as it starts. */
  around(argv: string[]): string[] {
    return ['sh', '-c', 'echo $$ >"$0" && exec "$@"', join(this.folder, 'cgroup.procs'), ...argv];
  }

  /** A killed server's `docker` commands take a moment to follow it. */
  async remove(): Promise<void> {
    await until(() => this.read('cgroup.procs') === '', 30_000);
    rmdirSync(this.folder);
  }

  private read(file: string): string {
    return readFileSync(join(this.folder, file), 'utf8');
  }
}
