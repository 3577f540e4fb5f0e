// The conversations in a sandbox's ~/.claude, however they were begun.
import type { SessionInfo } from '../../protocol/chat-finding.ts';
import { SandtermError } from '../../protocol/errors.ts';
import type { Sandbox } from '../../sandbox/sandbox.ts';
import { loadScript } from '../../sandbox/scripts.ts';
import type { SessionArchive } from '../backend.ts';
import { readLines } from '../lines.ts';
import { SessionIdSchema } from './frames.ts';
import { Transcript } from './transcript.ts';

const MAX_LISTED = 100;
/** From the end of a transcript. */
const MAX_READ_BYTES = 64 * 1024 * 1024;
const READ_TIMEOUT_MS = 60_000;

const SCRIPT = loadScript(import.meta.url, 'sessions.sh');

/** Gives each line that the script prints to `onLine`, and returns how many bytes it printed. */
async function look(sandbox: Sandbox, args: string[], onLine: (line: string) => void): Promise<number> {
  const process = await sandbox.spawn({ argv: ['sh', '-c', SCRIPT, 'sh', ...args], hasNoInput: true });
  const fail = (problem: string) =>
    new SandtermError('SANDBOX_UNAVAILABLE', `The conversations could not be read: ${problem}`);
  const timer = setTimeout(() => void process.end(fail('it took too long.')), READ_TIMEOUT_MS);
  let bytes = 0;
  async function* counted() {
    for await (const chunk of process.output) {
      bytes += chunk.length;
      if (bytes > MAX_READ_BYTES) throw fail('the sandbox said too much.');
      yield chunk;
    }
  }
  try {
    await readLines(counted(), onLine, process.memory);
    const { code, cause } = await process.ended;
    if (code !== 0) throw cause ?? fail(process.errorText().slice(-500));
    return bytes;
  } finally {
    clearTimeout(timer);
    void process.end();
  }
}

/** From each id to its transcript, newest first. */
async function pathsOf(sandbox: Sandbox, isWanted: (id: string) => boolean): Promise<Map<string, string>> {
  const paths = new Map<string, string>();
  await look(sandbox, ['names'], (path) => {
    const id = SessionIdSchema.safeParse(/^projects\/+[^/\0]{1,255}\/(.{36})\.jsonl$/.exec(path)?.[1]).data;
    if (id && isWanted(id) && !paths.has(id) && paths.size < MAX_LISTED) paths.set(id, path);
  });
  return paths;
}

/** Those of `ids` that a running Claude Code has. */
async function openAmong(sandbox: Sandbox, ids: string[]): Promise<Set<string>> {
  const open = new Set<string>();
  await look(sandbox, ['open'], (note) => {
    const id = /"sessionId":"([^"]{36})"/.exec(note)?.[1];
    if (id && ids.includes(id)) open.add(id);
  });
  return open;
}

async function describe(sandbox: Sandbox, paths: Map<string, string>): Promise<SessionInfo[]> {
  if (!paths.size) return [];
  const heads = new Map([...paths.values()].map((path) => [`#${path}`, new Transcript()]));
  let current: Transcript | undefined;
  const [open] = await Promise.all([
    openAmong(sandbox, [...paths.keys()]),
    look(sandbox, ['heads', ...paths.values()], (line) => {
      if (line.startsWith('#')) current = heads.get(line);
      else current?.read(line);
    }),
  ]);
  return [...paths].map(([id, path]) => {
    const { cwd = sandbox.workspace, title, updatedAt } = heads.get(`#${path}`) as Transcript;
    return { id, cwd, title, updatedAt, isOpen: open.has(id) || undefined };
  });
}

export const sessions: SessionArchive = {
  async list(sandbox, taken) {
    const found = await describe(sandbox, await pathsOf(sandbox, (id) => !taken.has(id)));
    return found.filter(({ title }) => title);
  },

  async read(sandbox, sessionId) {
    const paths = await pathsOf(sandbox, (id) => id === sessionId);
    const [[session], [path]] = [await describe(sandbox, paths), paths.values()];
    if (!session || !path)
      throw new SandtermError('NOT_FOUND', 'Claude Code has no such conversation in your sandbox.');
    if (session.isOpen) {
      const problem =
        'That conversation is still open in a terminal, and would split in two. Leave Claude there first.';
      throw new SandtermError('CHAT_IN_TERMINAL', problem);
    }
    const transcript = new Transcript();
    const bytes = await look(sandbox, ['tail', path, `${MAX_READ_BYTES}`], (line) => transcript.read(line));
    const messages = transcript.messages();
    if (!messages.length) throw new SandtermError('NOT_FOUND', 'That conversation has no message that can be read.');
    const isCut = transcript.isCut || bytes === MAX_READ_BYTES;
    const { cwd = session.cwd, title } = isCut ? session : transcript;
    return { cwd, title, messages, isCut };
  },
};
