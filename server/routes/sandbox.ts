// The state of the caller's own sandbox.
import { type SandboxInfo, SandboxInfoSchema } from '../protocol/api.ts';
import { SandtermError } from '../protocol/errors.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';
import type { Services } from '../services.ts';
import { type App, allow } from './types.ts';

export function describeSandbox({
  state,
  progress,
  stopCause,
  activity,
  running,
  outdated: newer,
  isolated,
  disk,
}: Sandbox): SandboxInfo {
  const stopsInMs = state === 'running' ? Math.max(0, activity.deadline().at - Date.now()) : undefined;
  const cause = state === 'stopped' && stopCause ? { code: stopCause.code, message: stopCause.message } : undefined;
  const stopsSoon = stopsInMs !== undefined && stopsInMs < activity.warningMs;
  const health = { trouble: running?.trouble?.message, withoutSupervisor: running?.withoutSupervisor };
  const outdated = newer.length ? newer : undefined;
  const awake = running && { awakeUntil: activity.awakeUntil, maxAwakeSeconds: Math.floor(activity.maxAwakeMs / 1000) };
  return {
    state,
    progress,
    stopsInMs,
    stopsSoon,
    cause,
    outdated,
    entrypointProblem: running?.entrypoint?.problem,
    ...health,
    ...awake,
    disk: isolated ? disk.describe() : undefined,
  };
}

export function sandboxRoutes(app: App, { sandboxes, audit, push }: Services): void {
  const options = (summary: string) => ({
    config: allow('user'),
    schema: { summary, response: { 200: SandboxInfoSchema } },
  });

  app.get('/api/sandbox', options('Describe your sandbox'), ({ principal }) =>
    describeSandbox(sandboxes.of(principal.userId)),
  );

  app.post('/api/sandbox/keepalive', options('Put off its stop for idleness'), ({ principal }) => {
    const sandbox = sandboxes.of(principal.userId);
    sandbox.activity.noteInput();
    return describeSandbox(sandbox);
  });

  app.post('/api/sandbox/stop', options('Stop it, keeping the files'), async ({ principal }) => {
    const sandbox = sandboxes.of(principal.userId);
    const cause = new SandtermError('SANDBOX_STOPPED', 'You stopped the sandbox. Files are kept.');
    push.expectEnds(principal.userId);
    await audit.attempt(principal, 'sandbox.stop', {}, () => sandbox.stop(cause));
    return describeSandbox(sandbox);
  });

  app.post(
    '/api/sandbox/rebuild',
    options("Make it anew from today's settings, keeping the files"),
    async (request) => {
      const sandbox = sandboxes.of(request.principal.userId);
      const cause = new SandtermError('SANDBOX_STOPPED', 'You rebuilt the sandbox. Your home and workspace are kept.');
      push.expectEnds(request.principal.userId);
      await audit.attempt(request.principal, 'sandbox.rebuild', {}, () => sandbox.rebuild(cause));
      return describeSandbox(sandbox);
    },
  );
}
