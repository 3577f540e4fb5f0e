// What to start, in the form that a supervisor or an exec takes, and why it did not start.
import { randomBytes } from 'node:crypto';
import { posix } from 'node:path';
import type { Readable } from 'node:stream';
import { stripVTControlCharacters } from 'node:util';
import type { Launch, Life, Reply } from '../../supervisor/protocol.ts';
import { SandtermError } from '../protocol/errors.ts';
import type { Size } from '../protocol/terminal.ts';
import type { Command } from './driver.ts';
import { loadScript } from './scripts.ts';

export interface Program extends Command {
  /** A relative one counts from the workspace. */
  cwd?: string;
  /** The commands that must exist, where `argv` only runs them. */
  needs?: string[];
  /** By default it ends with this server. One that does not has a journal, if a supervisor holds it. */
  life?: Life;
  /** It gets an exec of its own even where there is a supervisor. */
  isExec?: boolean;
  /** The ports that it opens itself are not offered as previews. */
  hidesPorts?: boolean;
}

const REPORT = /\[sandterm (\w+)\]/;
/** Before the report there are only error messages, of the engine or the wrapper. */
const MAX_PREAMBLE_BYTES = 16 * 1024;
/** Long after its user was told, since a program that starts late has to be ended. */
const REPORT_TIMEOUT_MS = 10 * 60_000;

const WRAPPER = loadScript(import.meta.url, 'launch.sh');
const OUT_OF_PIDS =
  /resource temporarily unavailable|(cannot|can't) fork|forkpty|EAGAIN|pthread_create|procReady|read init-p/i;

export function launchOf(program: Program, workspace: string, markerOf: (id: string) => string, size?: Size): Launch {
  const { argv, env = {}, cwd = '.', needs = argv.slice(0, 1), life = 'link', hidesPorts } = program;
  const id = randomBytes(8).toString('hex');
  return { id, marker: markerOf(id), life, argv, env, cwd: posix.resolve(workspace, cwd), needs, size, hidesPorts };
}

export function refusalError({ why, detail }: Omit<Extract<Reply, { type: 'refused' }>, 'type'>): SandtermError {
  if (why === 'missing') return new SandtermError('COMMAND_NOT_FOUND', `Command not found in the sandbox: ${detail}`);
  if (why === 'cwd') {
    return new SandtermError(
      'INVALID_CWD',
      `The folder ${detail} does not exist in the sandbox, or cannot be entered.`,
    );
  }
  const problem = OUT_OF_PIDS.test(detail)
    ? 'The sandbox has reached its limit on processes. End some, or stop the sandbox.'
    : `The sandbox could not start a process: ${detail.slice(0, 500) || 'it gave no reason'}`;
  return new SandtermError('SANDBOX_UNAVAILABLE', problem);
}

/** The commands to look for, and then the one to run. A missing one is reported by its distance from the end. */
const commandWords = ({ argv, needs = argv.slice(0, 1) }: Program) => [...needs, '--', ...argv];

export function wrap(program: Program, size?: Size): Command {
  const settings = [program.cwd ?? '.', `${size?.rows ?? ''}`, `${size?.cols ?? ''}`];
  const { env, hasPrivateEnv, hasNoInput } = program;
  return { argv: ['sh', '-c', WRAPPER, 'sh', ...settings, ...commandWords(program)], env, hasPrivateEnv, hasNoInput };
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
    const timer = setTimeout(finish, REPORT_TIMEOUT_MS).unref();
    output.on('data', onData).on('end', finish);
  });
}

/**
 * The program's pid. Until it is known, input must wait: the docker command has not yet made its terminal raw,
 * and would echo and alter it.
 */
export async function awaitLaunch(output: Readable, program: Program, errors = () => ''): Promise<number> {
  const { report, before } = await readPreamble(output);
  if (report === 'cwd') throw refusalError({ why: 'cwd', detail: `${program.cwd}` });
  if (report?.startsWith('missing')) {
    throw refusalError({
      why: 'missing',
      detail: `${commandWords(program).at(-Number(report.slice('missing'.length)))}`,
    });
  }
  if (report) return Number(report);
  throw refusalError({ why: 'failed', detail: stripVTControlCharacters(before + errors()).trim() });
}
