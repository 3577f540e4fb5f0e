// What is running in a terminal, so that closing it can ask first.
import { isShellProcess } from '../sandbox/environment/shells.ts';
import type { RunningSandbox } from '../sandbox/running.ts';

const STAT_LINE = /^(\d+) \((.*)\) [^Z] (\d+) \d+ (\d+) /gm;

/**
 * The names of the processes in a session, but for the terminal's own shell. Empty where there is no /proc.
 * `isWrapped`: the session's leader only holds the terminal's program.
 */
export async function jobsOf(sandbox: RunningSandbox, session: number, isWrapped: boolean): Promise<string[]> {
  const { stdout } = await sandbox.run({ argv: ['sh', '-c', 'cat /proc/[0-9]*/stat 2>/dev/null'] });
  const members = [...stdout.matchAll(STAT_LINE)].filter((match) => Number(match[4]) === session);
  const jobs = members.filter(([, pid, name = '', parent]) => {
    const isOwn = Number(pid) === session || (isWrapped && Number(parent) === session);
    return !(isOwn && isShellProcess(name));
  });
  return [...new Set(jobs.map(([, , name = '']) => name))];
}
