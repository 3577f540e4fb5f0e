// A user's own machine: an empty home folder, and nothing of the developer's environment but the PATH.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, onTestFinished } from 'vitest';
import { CLI } from '../support/server.ts';

export class Machine {
  root = mkdtempSync(join(tmpdir(), 'sandterm-machine-'));
  /** What ssh's config and a shell would each misread. */
  home = join(this.root, "it's 100% home");
  env: Record<string, string | undefined> = { PATH: process.env.PATH, HOME: this.home, LANG: 'C.UTF-8' };

  constructor() {
    mkdirSync(this.home);
    afterAll(() => rmSync(this.root, { recursive: true, force: true }));
  }

  /** It is ended with the test. */
  start([file, ...args]: string[], env = {}) {
    const child = spawn(file, args, { cwd: this.root, env: { ...this.env, ...env } });
    const said = { stdout: '', stderr: '' };
    for (const name of ['stdout', 'stderr']) child[name].setEncoding('utf8').on('data', (text) => (said[name] += text));
    child.stdin.on('error', () => {});
    onTestFinished(() => void child.kill());
    const done = once(child, 'close').then(([code]) => ({ code, ...said }));
    const says = async (name: 'stdout' | 'stderr', pattern: RegExp) => {
      await expect.poll(() => pattern.test(said[name]) || child.exitCode !== null).toBe(true);
      expect(said[name], said.stderr).toMatch(pattern);
      return pattern.exec(said[name]);
    };
    return { child, done, says };
  }

  run(argv: string[], { input = '', env = {} } = {}) {
    const { child, done } = this.start(argv, env);
    child.stdin.end(input);
    return done;
  }
}

export const sandterm = (...args: string[]) => [process.execPath, CLI, ...args];

export async function metric(server, name: string): Promise<number> {
  const lines = (await server.api('GET /metrics')).body.split('\n');
  return Number(lines.find((line) => line.startsWith(`sandterm_${name} `)).split(' ')[1]);
}
