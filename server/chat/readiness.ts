// Whether each user's built-in agent can work, remembered so that a page that reconnects does not wake the sandbox.
import type { BackendStatus } from '../protocol/chat.ts';
import { userError } from '../protocol/errors.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';
import type { BuiltInBackend } from './backend.ts';

export class Readiness {
  private readonly known = new Map<string, BackendStatus>();
  private readonly checking = new Map<string, Promise<BackendStatus>>();

  constructor(private readonly backend: BuiltInBackend) {}

  /** Bad news is checked again while the sandbox runs, since the user may have mended it. */
  async get(sandbox: Sandbox): Promise<BackendStatus> {
    const status = this.known.get(sandbox.id);
    return status && (status.available || sandbox.state === 'stopped') ? status : this.check(sandbox);
  }

  /** Callers at the same time share one check. Never rejects. */
  check(sandbox: Sandbox): Promise<BackendStatus> {
    const checking = this.checking.get(sandbox.id) ?? this.ask(sandbox).finally(() => this.checking.delete(sandbox.id));
    this.checking.set(sandbox.id, checking);
    return checking;
  }

  forget(userId: string): void {
    this.known.delete(userId);
  }

  private async ask(sandbox: Sandbox): Promise<BackendStatus> {
    const release = sandbox.activity.hold('waiting');
    try {
      const status = await this.backend.check(sandbox);
      this.known.set(sandbox.id, status);
      return status;
    } catch (error) {
      this.forget(sandbox.id);
      const { message } = userError(error);
      return { available: false, installed: false, loggedIn: false, reason: 'sandbox_unavailable', message };
    } finally {
      release();
    }
  }
}
