// Starting a program under a small sh wrapper, which reports its pid or why it cannot start.
import type { Readable } from 'node:stream';
import { stripVTControlCharacters } from 'node:util';
import { SandtermError } from '../protocol/errors.ts';
import type { Size } from '../protocol/terminal.ts';
import type { Command } from './driver.ts';

export interface Program extends Command {
  /** A relative one counts from the workspace. */
  cwd?: string;
  /** The commands that must exist, where `argv` only runs them. */
  needs?: string[];
}

const REPORT = /\[sandterm (\w+)\]/;
/** Before the report there are only error messages, of the engine or the wrapper. */
const MAX_PREAMBLE_BYTES = 16 * 1024;
const REPORT_TIMEOUT_MS = 60_000;

// An engine applies the size only after the program has started, so stty sets it first. iutf8 makes
// Backspace erase a whole character. Every value arrives as an argument; none is pasted into the script.
const WRAPPER = `fail() { printf '[sandterm %s]' "$1"; exit 127; }
CDPATH= cd -- "$1" 2>/dev/null || fail cwd
[ -z "$2" ] || stty rows "$2" cols "$3" iutf8 || stty rows "$2" cols "$3"
shift 3
while [ "$1" != -- ]; do command -v "$1" >/dev/null || fail "missing$#"; shift; done; shift
printf '[sandterm %s]' $$
exec "$@"`;

/** The commands to look for, and then the one to run. A missing one is reported by its distance from the end. */
const commandWords = ({ argv, needs = argv.slice(0, 1) }: Program) => [...needs, '--', ...argv];

export function wrap(program: Program, size?: Size): Command {
  const settings = [program.cwd ?? '.', `${size?.rows ?? ''}`, `${size?.cols ?? ''}`];
  return { argv: ['sh', '-c', WRAPPER, 'sh', ...settings, ...commandWords(program)], env: program.env };
}

/** Resolves at the report, leaving what follows it in the stream; or with all that came, if no report does. */
function readPreamble(output: Readable): Promise<{ report?: string; before: string }> {
  return new Promise((resolve) => {
    let seen = Buffer.alloc(0);
    const finish = (report?: string) => {
      clearTimeout(timer);
      output.off('data', onData).off('end', finish).pause();
      resolve({ report, before: seen.toString() });
    };
    const onData = (chunk: Buffer) => {
      seen = Buffer.concat([seen, chunk]);
      const match = REPORT.exec(seen.toString('latin1'));
      if (!match) return seen.length > MAX_PREAMBLE_BYTES && finish();
      finish(match[1]);
      output.unshift(seen.subarray(match.index + match[0].length));
    };
    const timer = setTimeout(finish, REPORT_TIMEOUT_MS);
    output.on('data', onData).on('end', finish);
  });
}

/**
 * The program's pid. Until it is known, input must wait: the docker command has not yet made its terminal raw,
 * and would echo and alter it.
 */
export async function awaitLaunch(output: Readable, program: Program, errors = () => ''): Promise<number> {
  const { report, before } = await readPreamble(output);
  if (report === 'cwd') {
    throw new SandtermError(
      'INVALID_CWD',
      `The folder ${program.cwd} does not exist in the sandbox, or cannot be entered.`,
    );
  }
  if (report?.startsWith('missing')) {
    const command = commandWords(program).at(-Number(report.slice('missing'.length)));
    throw new SandtermError('COMMAND_NOT_FOUND', `Command not found in the sandbox: ${command}`);
  }
  if (report) return Number(report);
  const said = stripVTControlCharacters(before + errors()).trim() || 'it gave no reason';
  const problem = /resource temporarily unavailable|(cannot|can't) fork|pthread_create|procReady|read init-p/i.test(
    said,
  )
    ? 'The sandbox has reached its limit on processes. End some, or stop the sandbox.'
    : `The sandbox could not start a process: ${said.slice(0, 500)}`;
  throw new SandtermError('SANDBOX_UNAVAILABLE', problem);
}
