// With `sandbox.sudo`, a tree may hold root's processes, which the supervisor can neither read nor signal.
import { spawn } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { SUDOERS_FILE, type Tree } from './protocol.ts';

/** Root may have broken sudo, and the user's own processes must still end. */
const GIVE_UP_MS = 5000;

const uid = process.getuid?.();
const hasSudo = uid !== 0 && existsSync(SUDOERS_FILE);
const beside = (name: string) => fileURLToPath(new URL(name, import.meta.url));

const waiting: Tree[] = [];
let batch = Promise.resolve();

function isAnothers(pid: string): boolean {
  try {
    return !readFileSync(`/proc/${pid}/status`, 'utf8').includes(`\nUid:\t${uid}\t${uid}\t`);
  } catch {
    return false;
  }
}

function runAsRoot(trees: Tree[]): Promise<void> {
  const node = [beside('../loader'), '--library-path', beside('../lib'), beside('../js'), '--v8-pool-size=1'];
  return new Promise((done) => {
    setTimeout(done, GIVE_UP_MS).unref();
    const options = { stdio: 'ignore', cwd: '/', env: { PATH: '/usr/bin:/bin:/usr/local/bin' } } as const;
    spawn('sudo', ['-n', ...node, beside('end-as-root.js'), JSON.stringify(trees)], options)
      .on('error', () => done())
      .on('exit', () => done());
  });
}

/** Undefined if there is nothing for root to do. Trees that end together share one sudo. */
export function endAsRoot(tree: Tree): Promise<void> | undefined {
  if (!hasSudo || !readdirSync('/proc').some((name) => /^\d+$/.test(name) && isAnothers(name))) return undefined;
  if (waiting.push(tree) === 1) batch = batch.then(() => runAsRoot(waiting.splice(0))).catch(() => {});
  return batch;
}

export const whenRootIsDone = (): Promise<void> => batch;
