// A terminal of the server's in the user's own terminal, through the same client as the page's.
import { constants } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Screen, TerminalConnection, type TerminalState } from '../../../web/client/terminal-connection.ts';
import type { TerminalInfo } from '../../protocol/api.ts';
import { DEFAULT_SIZE, MAX_COLS, MAX_ROWS } from '../../protocol/constants.ts';
import { SandtermError } from '../../protocol/errors.ts';
import { OutputFilter, RESET_MODES } from './output-filter.ts';
import { RecordingLabel } from './recording-label.ts';
import { printable, type RemoteServer } from './server.ts';

/** Ctrl-], and then d. */
const [PREFIX_KEY, DETACH_KEY] = [0x1d, 0x64];
/** What was typed just before a detach gets this long to arrive. */
const LAST_INPUT_MS = 1000;
const [SAVE_TITLE, RESTORE_TITLE] = ['\x1b[22;0t', '\x1b[23;0t'];
const LAST_ROW = '\x1b[9999;1H';

interface Ending {
  code: number;
  message: string;
}

const { stdin, stdout } = process;

export async function listTerminals(server: RemoteServer): Promise<TerminalInfo[]> {
  return (await server.request<{ terminals: TerminalInfo[] }>('GET', 'api/terminals')).terminals;
}

export const describeTerminal = ({ id, state, name, title, profile }: TerminalInfo): string =>
  `${id}  ${state.padEnd(8)}  ${printable(name ?? (title || profile))}`;

/** By its id, the start of its id, or its name. With none of them, the newest that runs. */
export function chooseTerminal(terminals: TerminalInfo[], wanted?: string): string | undefined {
  if (!wanted) {
    return terminals.filter(({ state }) => state !== 'exited').sort((a, b) => b.createdAt - a.createdAt)[0]?.id;
  }
  const named = terminals.filter(({ name }) => name === wanted);
  const [found, ...others] = named.length ? named : terminals.filter(({ id }) => id.startsWith(wanted));
  if (found && others.length === 0) return found.id;
  const problem = `${found ? 'More than one terminal' : 'No terminal'} matches "${wanted}".`;
  throw new SandtermError('TERMINAL_NOT_FOUND', `${problem} sandterm attach --list shows them.`);
}

/** Returns the way to give it back, which also happens if the process exits first. */
function takeOverTerminal(): () => void {
  const giveBack = () => {
    process.off('exit', giveBack);
    stdout.write(`${RESET_MODES}${RESTORE_TITLE}${LAST_ROW}\r\n`);
    stdin.setRawMode(false).pause();
  };
  // A window that was closed takes no more writes.
  for (const stream of [stdin, stdout]) stream.on('error', () => {});
  process.on('exit', giveBack);
  stdin.setRawMode(true);
  // What is on the screen moves into the scrollback.
  stdout.write(`${SAVE_TITLE}${'\n'.repeat(stdout.rows)}\x1b[H`);
  return giveBack;
}

/** Pressed twice, the prefix is sent once. Before any other key, both are sent. */
function readKeys(type: (bytes: Uint8Array) => void, detach: () => void): void {
  let isPrefixed = false;
  stdin.on('data', (bytes: Buffer) => {
    const typed: number[] = [];
    for (const byte of bytes) {
      if (isPrefixed && byte === DETACH_KEY) {
        stdin.pause();
        if (typed.length) type(Uint8Array.from(typed));
        return detach();
      }
      if (isPrefixed && byte !== PREFIX_KEY) typed.push(PREFIX_KEY);
      isPrefixed = !isPrefixed && byte === PREFIX_KEY;
      if (!isPrefixed) typed.push(byte);
    }
    if (typed.length) type(Uint8Array.from(typed));
  });
}

/** By default on the last row, until a repaint or the program draws over it. */
function showNotice(text: string, place = LAST_ROW): void {
  stdout.write(`\x1b7${place}\x1b[0;7m${printable(text).slice(0, stdout.columns - 1)}\x1b[0m\x1b[K\x1b8`);
}

function follow(server: RemoteServer, terminalId: string | undefined, end: (ending: Ending) => void): void {
  const filter = new OutputFilter();
  // At the top right, where it seldom hides a prompt.
  const label = new RecordingLabel((text) => showNotice(text, `\x1b[1;${Math.max(1, stdout.columns - text.length)}H`));
  const screen: Screen = {
    write(bytes, done) {
      const text = filter.pass(bytes);
      stdout.write(text, () => done());
      label.noteOutput(text);
    },
    resize() {},
  };
  const finish = (code: number, message: string) => {
    label.close();
    connection.close();
    end({ code, message });
  };
  const onState = (state: TerminalState) => {
    if (state.name === 'starting') showNotice(state.message);
    else if (state.name === 'reconnecting') showNotice(`Reconnecting… (Ctrl-] d detaches) ${state.message}`);
    else if (state.name === 'connected') queueMicrotask(() => connection.takeSize());
    else if (state.name === 'failed') finish(1, state.message);
    else if (state.name === 'exited') {
      finish(state.code < 0 ? 1 : state.code, state.message ?? `The program exited with code ${state.code}.`);
    }
  };
  const connection = new TerminalConnection(screen, {
    api: server.api,
    terminalId,
    onState,
    onWarning: (message) => showNotice(message),
    onRecording: (notice) => label.set(notice),
    onInputLost: (_, why) => console.error(`\r\nSome of what you typed may be lost. ${why}\r`),
  });

  const fit = () => {
    const [cols, rows] = [stdout.columns || DEFAULT_SIZE.cols, stdout.rows || DEFAULT_SIZE.rows];
    connection.resize({ cols: Math.min(cols, MAX_COLS), rows: Math.min(rows, MAX_ROWS) });
    connection.takeSize();
  };
  const detach = async (code: number) => {
    for (const until = Date.now() + LAST_INPUT_MS; connection.hasUnconfirmedInput && Date.now() < until; ) {
      await sleep(20);
    }
    const lost = connection.hasUnconfirmedInput ? ' The last of what you typed may not have arrived.' : '';
    finish(code, `Detached.${lost} To go back: sandterm attach ${connection.terminalId ?? ''}`);
  };
  stdout.on('resize', fit);
  readKeys(
    (bytes) => connection.type(bytes),
    () => detach(0),
  );
  for (const signal of ['SIGHUP', 'SIGINT', 'SIGQUIT', 'SIGTERM'] as const) {
    process.on(signal, () => detach(128 + constants.signals[signal]));
  }
  fit();
  connection.connect();
}

/** Resolves with the program's exit code, or with 0 after a detach. Without an id, a new terminal is started. */
export async function attach(server: RemoteServer, terminalId?: string): Promise<number> {
  if (!stdin.isTTY || !stdout.isTTY) {
    throw new SandtermError('INVALID_REQUEST', 'attach needs a terminal. In a script, use sandterm ssh -- COMMAND.');
  }
  console.error('To detach, press Ctrl-] and then d.');
  const giveBack = takeOverTerminal();
  const { code, message } = await new Promise<Ending>((end) => follow(server, terminalId, end)).finally(giveBack);
  console.error(printable(message));
  return code;
}
