// Claude Code's command line: how it is started, and asked whether it can work.
import type { ClaudeStatus } from '../../protocol/chat.ts';
import { DEFAULT_BACKEND } from '../../protocol/chat-constants.ts';
import { withStartupFiles } from '../../sandbox/environment/startup-files.ts';
import type { Sandbox } from '../../sandbox/sandbox.ts';
import type { AgentOptions, BuiltInBackend } from '../backend.ts';
import { isMissing, spawnAgent } from '../spawn-agent.ts';
import { ClaudeAgent } from './agent.ts';
import { ASK_ONLY_FLAGS, askForCommands } from './commands.ts';
import { sessions } from './sessions.ts';
import { noteSessionsFlag, sessionAfterTerminal } from './terminal-session.ts';
import { SIGN_IN_ADVICE } from './translate.ts';

const PROGRAM = 'claude';
export const STREAM_JSON_FLAGS = [
  '--output-format=stream-json',
  '--input-format=stream-json',
  '--verbose',
  '--include-partial-messages',
  '--permission-prompt-tool=stdio',
];
/** Without it, newer models are not given the tools that keep a task list. */
const ENV = { CLAUDE_CODE_ENABLE_TODO_TOOLS: '1' };
const NOT_INSTALLED =
  'Claude Code is not installed in the sandbox. Install it (npm install -g @anthropic-ai/claude-code) and run `claude` once.';

/** The mode is always given: without it, the user's settings or Claude Code's own default would choose. */
const flagsOf = ({ permissionMode, model, sessionId }: AgentOptions) => [
  `--permission-mode=${permissionMode}`,
  ...(model ? [`--model=${model}`] : []),
  ...(sessionId ? [`--resume=${sessionId}`] : []),
];

/** A key counts as a login: neither command calls the API. */
async function check(sandbox: Sandbox): Promise<ClaudeStatus> {
  await sandbox.whenSetUp();
  const ask = (...args: string[]) =>
    withStartupFiles(sandbox, 'cached', { argv: [PROGRAM, ...args] }, (program) => sandbox.run(program)).catch(
      (error) => (isMissing(error) ? undefined : Promise.reject(error)),
    );
  const [about, auth] = await Promise.all([ask('--version'), ask('auth', 'status')]);
  if (about?.code !== 0) {
    const cause = await sandbox.checkAlive();
    if (cause) throw cause;
    return { available: false, installed: false, loggedIn: false, reason: 'not_installed', message: NOT_INSTALLED };
  }
  const loggedIn = auth?.code === 0;
  const status = { available: loggedIn, installed: true, loggedIn, version: /^\S{1,50}/.exec(about.stdout)?.[0] };
  if (loggedIn) return status;
  return { ...status, reason: 'not_logged_in', message: `Claude Code is not logged in. ${SIGN_IN_ADVICE}` };
}

export const claudeCode: BuiltInBackend = {
  id: DEFAULT_BACKEND,
  name: 'Claude',
  offer: {
    models: ['Opus', 'Sonnet', 'Haiku'].map((name) => ({ id: name.toLowerCase(), name })),
    modes: [
      { id: 'default', name: 'Ask first' },
      { id: 'acceptEdits', name: 'Accept edits' },
      { id: 'plan', name: 'Plan only' },
    ],
    features: ['images', 'terminal', 'sessions', 'refusalMessage', 'move'],
  },
  check,
  async start(sandbox, options, onEvents, onProgress) {
    const argv = [PROGRAM, ...STREAM_JSON_FLAGS, ...flagsOf(options)];
    const process = await spawnAgent(sandbox, { argv, env: ENV, cwd: options.cwd }, NOT_INSTALLED, onProgress);
    return new ClaudeAgent(sandbox, { process }, options, onEvents);
  },
  resume: (sandbox, saved, options, onEvents) => new ClaudeAgent(sandbox, { saved }, options, onEvents),
  async commands(sandbox, cwd) {
    const program = { argv: [PROGRAM, ...STREAM_JSON_FLAGS, ...ASK_ONLY_FLAGS], cwd };
    return askForCommands(await withStartupFiles(sandbox, 'cached', program, (each) => sandbox.spawn(each)));
  },
  sessions,
  signInCommand: [PROGRAM, '/login'],
  terminal: {
    resumeCommand: (options) => [
      PROGRAM,
      ...flagsOf(options),
      ...(options.sessionId ? [noteSessionsFlag(options.sessionId)] : []),
    ],
    sessionAfter: sessionAfterTerminal,
  },
  startsAfresh: (text) => text.trim() === '/clear',
};
