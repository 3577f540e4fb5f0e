// `sandbox.entrypoint`: the commands that run an image's ENTRYPOINT, and what became of it.
import { stripVTControlCharacters } from 'node:util';
import type { Command, PipedProcess } from '../driver.ts';
import { collect } from '../run.ts';
import { loadScript } from '../scripts.ts';
import { SHARED_MEMORY } from '../shared-memory.ts';

/** Empty at each start. */
const NOTES = `${SHARED_MEMORY}/.sandterm-entrypoint`;
/** Set in a container that was made to run one. */
export const ENTRYPOINT_VARIABLE = 'SANDTERM_ENTRYPOINT';
/** One that runs a service in the foreground costs each start this much. */
const WAIT_SECONDS = 10;
const MAX_OUTPUT_CHARS = 500;
const MAX_VARIABLES_CHARS = 64 * 1024;
/** These describe a shell, or are Sandterm's to set. */
const NOT_PASSED_ON = /^(_|PWD|OLDPWD|SHLVL|HOME|TERM|SANDTERM_\w+)$/;

const script = (name: string, ...args: string[]) => [
  'sh',
  '-c',
  loadScript(import.meta.url, name),
  'sh',
  NOTES,
  ...args,
];

/** The arguments for an entrypoint, which it is expected to run when it is done. */
export const ARRIVE = script('arrive.sh');
const RUN = script('run.sh');
const AWAIT = script('await.sh', `${WAIT_SECONDS * 10}`);

export const runningBeside = (entrypoint: string[]): string[] => [...RUN, ...entrypoint, ...ARRIVE];

export interface EntrypointOutcome {
  /** What it exported. */
  env: Record<string, string>;
  problem?: string;
}

function exportedIn(text: string): Record<string, string> {
  const [after = [], before = []] = text.split('\0\0').map((variables) => variables.split('\0'));
  const changed = after.flatMap((variable) => {
    const [, name, value = ''] = /^([A-Za-z_]\w*)=(.*)$/s.exec(variable) ?? [];
    return name && !NOT_PASSED_ON.test(name) && !before.includes(variable) ? [[name, value]] : [];
  });
  return Object.fromEntries(changed);
}

/** Undefined if the sandbox did not answer, or runs none. */
export async function awaitEntrypoint(
  spawn: (command: Command) => Promise<PipedProcess>,
): Promise<EntrypointOutcome | undefined> {
  const result = await spawn({ argv: AWAIT, hasNoInput: true })
    .then(collect)
    .catch(() => undefined);
  const [, how, code, rest = ''] = /^(ran|busy|exit (\d{1,3}))\n(.*)$/s.exec(result?.stdout ?? '') ?? [];
  if (!how) return undefined;
  if (how === 'ran' && rest.length <= 2 * MAX_VARIABLES_CHARS) return { env: exportedIn(rest) };
  if (how === 'ran')
    return { env: {}, problem: "The image's entrypoint set too many variables, so none is passed on." };
  const fate = code
    ? `exited with code ${code} before it ran its arguments.`
    : `had not run its arguments after ${WAIT_SECONDS} seconds, and was left running.`;
  const said = stripVTControlCharacters(rest).trim().slice(-MAX_OUTPUT_CHARS);
  return { env: {}, problem: `The image's entrypoint ${fate}${said && ` It said:\n${said}`}` };
}
