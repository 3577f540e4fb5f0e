// A running Claude Code, with its pipes joined to a Wire.
import { setTimeout as sleep } from 'node:timers/promises';
import { stripVTControlCharacters } from 'node:util';
import { SandtermError, userError } from '../../protocol/errors.ts';
import type { SpawnedProcess } from '../../sandbox/process.ts';
import type { Agent, AgentEvent, AgentOptions, Outcome } from '../backend.ts';
import { readLines } from './lines.ts';
import { failure } from './translate.ts';
import { Wire } from './wire.ts';

/** At the end of its input an idle Claude Code saves its transcript and leaves. It gets this long. */
const EXIT_GRACE_MS = 1000;
/** Twice the largest message. A process with more than this unread is not reading. */
const MAX_UNREAD_BYTES = 64 * 1024 * 1024;
const FIRST_SIGNAL_CODE = 129;

export function attachAgent(
  process: SpawnedProcess,
  options: AgentOptions,
  onEvent: (event: AgentEvent) => void,
): Agent {
  let isAlive = true;
  let isInTurn = false;
  const wire = new Wire(options, (frame) => {
    if (!process.input.writable) return;
    if (process.input.writableLength <= MAX_UNREAD_BYTES) process.input.write(`${JSON.stringify(frame)}\n`);
    else void process.end(new SandtermError('TOO_LARGE', 'Claude Code has stopped reading its input.'));
  });

  function onLine(line: string): void {
    for (const event of wire.read(line)) {
      if (event.type === 'turn.started' || event.type === 'turn.ended') isInTurn = event.type === 'turn.started';
      onEvent(event);
    }
  }

  async function watch(): Promise<Outcome> {
    const fault = await readLines(process.output, onLine).then(() => undefined, userError);
    isAlive = false;
    if (fault) void process.end();
    const { code, cause } = await process.ended;
    if (fault) return failure(fault.code, fault.message);
    if (cause) return { status: 'interrupted', error: cause.message, errorCode: cause.code };
    const said = stripVTControlCharacters(process.errorText()).trim();
    const exit = failure(
      'CLAUDE_EXITED',
      `Claude Code ended before it had finished (exit code ${code}). ${said}`.trim(),
    );
    return code === null || code >= FIRST_SIGNAL_CODE ? { ...exit, status: 'interrupted' } : exit;
  }

  return {
    get isAlive() {
      return isAlive;
    },
    ended: watch(),
    send(text, images) {
      isInTurn = true;
      wire.send(text, images);
    },
    configure: (settings) => wire.configure(settings),
    decide: (request, decision) => wire.decide(request, decision),
    interrupt: () => wire.interrupt(),
    async close() {
      if (isInTurn) wire.interrupt();
      process.input.end();
      if (!isInTurn) await Promise.race([process.channel.exited, sleep(EXIT_GRACE_MS, undefined, { ref: false })]);
      await process.end();
    },
  };
}
