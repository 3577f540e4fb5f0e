// The terminal chat: a line in, a run out, until the user leaves.

import type { Readable, Writable } from 'node:stream';
import type { ConfigSources } from '../../config/load.ts';
import type { PermissionRequest, ServerMessage } from '../../protocol/chat.ts';
import { DEFAULT_BACKEND } from '../../protocol/chat-constants.ts';
import { SandtermError, userError } from '../../protocol/errors.ts';
import { SerialQueue } from '../../queues.ts';
import { askApproval } from './approval.ts';
import { ChatConsole } from './console.ts';
import { sandboxPathOf } from './folder.ts';
import { Link } from './link.ts';
import { Transcript } from './transcript.ts';

export interface RunChatOptions extends Omit<ConfigSources, 'settings'> {
  /** The folder to work in. By default ~/web-terminal-workspace, or the workspace of a running server's sandbox. */
  dir?: string;
  /** One of `chat.backends`, in place of the built-in agent. */
  backend?: string;
  /** In place of standard input and output. */
  input?: Readable;
  output?: Writable;
  /** Ends the chat, as /exit does. */
  signal?: AbortSignal;
}

class TerminalChat {
  private readonly screen: ChatConsole;
  private readonly transcript: Transcript;
  private link?: Link;
  private cwd = '';
  private agentName = '';
  /** Made by the first message, so that a chat with none leaves nothing behind. */
  private chatId?: string;
  /** Set while a reply is awaited. */
  private onFinished?: () => void;
  /** What the agent did by itself while the user was typing. It is shown with the next message. */
  private readonly unseen: ServerMessage[] = [];
  private readonly prompts = new Map<string, AbortController>();
  private readonly asking = new SerialQueue();
  private isStopping = false;
  private isLeaving = false;

  constructor(private readonly options: RunChatOptions) {
    this.screen = new ChatConsole(options.input ?? process.stdin, options.output ?? process.stdout, () =>
      this.interrupt(),
    );
    this.transcript = new Transcript(this.screen);
  }

  async run(): Promise<void> {
    const leave = () => this.leave();
    this.options.signal?.addEventListener('abort', leave);
    try {
      await this.connect();
      this.screen.print('/new starts a fresh chat, /exit quits, and Ctrl+C stops a reply.', 'dim');
      while (!this.isLeaving) {
        const text = (await this.screen.readMessage())?.trim() ?? '/exit';
        if (text === '/exit') break;
        if (text === '/new') this.startAfresh();
        else if (text) await this.send(text).catch((error) => this.screen.print(userError(error).message, 'red'));
      }
    } finally {
      this.options.signal?.removeEventListener('abort', leave);
      this.screen.close();
      await this.stopRun();
      await this.link?.close();
    }
  }

  /** Also after the server has gone: another may run by then, or this starts its own. */
  private async connect(): Promise<Link> {
    if (this.link?.isOpen) return this.link;
    const before = this.link;
    await before?.close();
    const checkDriver = (driver: string) => {
      if (!before || before.server.driver === driver) return;
      const problem = `The server with the ${before.server.driver} sandbox has stopped. Start it again, or /exit.`;
      throw new SandtermError('WRONG_DRIVER', problem);
    };
    const link = await Link.open(
      this.options,
      (event) => this.hear(event),
      async (usualDriver) => {
        checkDriver('local');
        await this.warnOfHost(usualDriver);
      },
    );
    const { driver, url } = link.server;
    try {
      checkDriver(driver);
      if (!link.ownServer) this.screen.print(`Joined the running server at ${url} (sandbox: ${driver}).`, 'dim');
      this.cwd = (await link.call('folders.list', { path: sandboxPathOf(this.options.dir, link.server) })).path;
      this.screen.print(`${await this.findAgent(link)} works in ${this.cwd}`, 'bold');
    } catch (error) {
      await link.close();
      throw error;
    }
    this.link = link;
    return link;
  }

  /** Returns its full name. Only the built-in one can be checked before a message. */
  private async findAgent(link: Link): Promise<string> {
    const { backend: id = DEFAULT_BACKEND } = this.options;
    const { backends = [{ id: DEFAULT_BACKEND, name: 'Claude' }] } = await link.call('chats.list', {});
    const backend = backends.find((each) => each.id === id);
    if (!backend) {
      const known = backends.map((each) => each.id).join(', ');
      throw new SandtermError('UNKNOWN_BACKEND', `This server has no chat backend "${id}". It has: ${known}.`);
    }
    this.agentName = backend.name;
    if (id !== DEFAULT_BACKEND) return backend.name;
    const { claude } = await link.call('hello', {});
    if (!claude.available) throw new SandtermError('CLAUDE_UNAVAILABLE', `${claude.message}`);
    return `Claude Code ${claude.version}`;
  }

  /** Someone who normally has a sandbox is asked. A script only gets the warning, since its lines are messages. */
  private async warnOfHost(usualDriver = 'local'): Promise<void> {
    const warning = 'There is no sandbox: the agent works on this machine, with your files and your login.';
    if (usualDriver === 'local') return this.screen.print(warning, 'dim');
    this.screen.print(`The server with the ${usualDriver} sandbox is not running. ${warning}`, 'red');
    if (!this.screen.isTerminal) return;
    const answer = await this.screen.readAnswer('Go on without a sandbox? [y/N] ', this.options.signal);
    if (/^y(es)?$/i.test(answer?.trim() ?? '')) return;
    throw new SandtermError('SANDBOX_UNAVAILABLE', 'Nothing was run. Run `sandterm start`, and then this again.');
  }

  private startAfresh(): void {
    void this.stopRun();
    this.chatId = undefined;
    this.unseen.length = 0;
    this.screen.print('Started a new chat.', 'dim');
  }

  private async send(text: string): Promise<void> {
    const link = await this.connect();
    this.chatId ??= (await link.call('chat.create', { cwd: this.cwd, backend: this.options.backend })).chat.id;
    if (this.isLeaving) return;
    try {
      const finished = new Promise<void>((resolve) => {
        this.onFinished = resolve;
      });
      for (const event of this.unseen.splice(0)) this.show(event);
      await link.call('message.send', { chatId: this.chatId, text });
      const lostBecause = await Promise.race([finished, link.closed]);
      if (lostBecause) throw new SandtermError('SERVER_STOPPED', lostBecause);
    } finally {
      this.onFinished = undefined;
      this.isStopping = false;
      for (const prompt of this.prompts.values()) prompt.abort();
      await this.asking.settled();
    }
  }

  private hear(event: ServerMessage): void {
    const chatId = 'chat' in event ? event.chat.id : 'chatId' in event && event.chatId;
    if (chatId !== this.chatId) return;
    if (event.type === 'chat.deleted') this.chatId = undefined;
    if (!this.onFinished) return void this.unseen.push(event);
    this.show(event);
    // Idle comes after the last run, of those that were queued too.
    if (event.type === 'chat.updated' && event.chat.state === 'idle') this.onFinished();
  }

  private show(event: ServerMessage): void {
    if (event.type === 'permission.resolved') this.prompts.get(event.requestId)?.abort();
    if (event.type !== 'permission.request') return this.transcript.show(event);
    const prompt = new AbortController();
    this.prompts.set(event.requestId, prompt);
    void this.asking.add(() =>
      this.ask(event, prompt.signal)
        .catch((error) => this.screen.print(userError(error).message, 'red'))
        .finally(() => this.prompts.delete(event.requestId)),
    );
  }

  private async ask(request: PermissionRequest, answeredElsewhere: AbortSignal): Promise<void> {
    if (answeredElsewhere.aborted) return;
    const answer = await askApproval(this.screen, this.agentName, request, answeredElsewhere);
    if (answeredElsewhere.aborted || this.isLeaving) return;
    await this.link?.call('permission.respond', { requestId: request.requestId, ...answer });
  }

  /** Ctrl+C stops the reply, or clears the line. With neither to do, or a second time, it leaves. */
  private interrupt(): void {
    const hadTyped = this.screen.clearTyping();
    if (this.onFinished && !this.isStopping) {
      this.isStopping = true;
      void this.stopRun();
    } else if (!hadTyped) this.leave();
  }

  private leave(): void {
    this.isLeaving = true;
    this.onFinished?.();
    this.screen.close();
  }

  private async stopRun(): Promise<void> {
    if (this.chatId) await this.link?.call('run.stop', { chatId: this.chatId }).catch(() => {});
  }
}

/** Resolves when the user has left, and the server that it started, if any, has stopped. */
export function runChat(options: RunChatOptions = {}): Promise<void> {
  return new TerminalChat(options).run();
}
