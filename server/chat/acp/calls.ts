// The SDK's client, for the requests that a later server can simply make again: those that set a session up.
// It keeps its open requests in memory and works a tick later, so a turn, which must outlast the server, is in wire.ts.
import { randomUUID } from 'node:crypto';
import type { AgentRequestMethod, AgentRequestParamsByMethod, AnyMessage } from '@agentclientprotocol/sdk';
import { SandtermError } from '../../protocol/errors.ts';
import type { Message, RpcId } from './frames.ts';

/** An agent that starts for the first time may download parts of itself. */
const ANSWER_TIMEOUT_MS = 120_000;
const AUTH_REQUIRED = -32000;

/** Loaded by the first chat that needs it, so that other servers start as fast as before. */
export const loadSdk = () => import('@agentclientprotocol/sdk');

/** `doing` is as in "NAME could not start a conversation". */
export function refusal(name: string, doing: string, { code, message }: { code?: number; message: string }) {
  if (code !== AUTH_REQUIRED) return new SandtermError('AGENT_FAILED', `${name} could not ${doing}: ${message}`);
  const advice = 'Sign in to it in a terminal of the sandbox, or add its key to your secrets.';
  return new SandtermError('NOT_LOGGED_IN', `${name} is not signed in. ${advice} It said: ${message}`);
}

export class Calls {
  /** From our ids, which no later server will use again, to the SDK's. */
  private readonly open = new Map<RpcId | undefined, unknown>();
  private incoming?: ReadableStreamDefaultController<AnyMessage>;
  private connecting?: ReturnType<Calls['connect']>;

  constructor(
    private readonly name: string,
    private readonly write: (frame: object) => void,
  ) {}

  /** The answer is not checked. */
  async make<Method extends AgentRequestMethod>(
    doing: string,
    method: Method,
    params: AgentRequestParamsByMethod[Method],
  ): Promise<unknown> {
    this.connecting ??= this.connect();
    const connection = await this.connecting;
    const silence = new SandtermError(
      'AGENT_SILENT',
      `${this.name} did not answer ${method} in ${ANSWER_TIMEOUT_MS / 1000} s. Does its command speak the Agent Client Protocol?`,
    );
    const timer = setTimeout(() => connection.close(silence), ANSWER_TIMEOUT_MS).unref();
    try {
      return await connection.agent.request(method, params);
    } catch (error) {
      throw error === silence ? error : refusal(this.name, doing, error as Error);
    } finally {
      clearTimeout(timer);
    }
  }

  /** The SDK gets only the answers that it waits for: it would write anything else to the server's log. */
  hear({ id, result = {}, error }: Message): void {
    if (!this.open.has(id)) return;
    this.incoming?.enqueue({
      jsonrpc: '2.0',
      id: this.open.get(id),
      ...(error ? { error } : { result }),
    } as AnyMessage);
    this.open.delete(id);
  }

  private async connect() {
    const readable = new ReadableStream<AnyMessage>({
      start: (controller) => {
        this.incoming = controller;
      },
      cancel: () => this.open.clear(),
    });
    const writable = new WritableStream<AnyMessage>({
      write: (request) => {
        const id = randomUUID();
        if ('id' in request) this.open.set(id, request.id);
        this.write({ ...request, id });
      },
    });
    return (await loadSdk()).client({ name: 'sandterm' }).connect({ readable, writable });
  }
}
