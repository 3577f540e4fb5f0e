// The caller's disk use, keeping their sandbox awake, and ending a job that a terminal has left running.
import { z } from 'zod';
import { IdParamsSchema, SandboxInfoSchema } from '../protocol/api.ts';
import { DiskInfoSchema, KeepAwakeSchema } from '../protocol/upkeep.ts';
import type { Services } from '../services.ts';
import { describeSandbox } from './sandbox.ts';
import { type App, allow } from './types.ts';

export function upkeepRoutes(app: App, { sandboxes, terminals, disks, keepAwake, audit }: Services): void {
  const config = allow('user');
  const response = { 200: SandboxInfoSchema };

  app.get(
    '/api/sandbox/disk',
    { config, schema: { summary: 'Measure what your sandbox uses of the disk', response: { 200: DiskInfoSchema } } },
    async ({ principal }) => {
      await disks.refresh(principal.userId);
      return sandboxes.of(principal.userId).disk.describe();
    },
  );

  app.put(
    '/api/sandbox/awake',
    { config, schema: { summary: 'Keep your sandbox awake for a time from now', body: KeepAwakeSchema, response } },
    async ({ principal, body }) => {
      const sandbox = sandboxes.of(principal.userId);
      await keepAwake.set(sandbox, body.seconds * 1000);
      audit.record(principal, 'sandbox.awake', body);
      return describeSandbox(sandbox);
    },
  );

  app.delete(
    '/api/sandbox/awake',
    { config, schema: { summary: 'Let it stop for idleness again', response } },
    async ({ principal }) => {
      const sandbox = sandboxes.of(principal.userId);
      // Or one that has been quiet for long would stop with no warning.
      sandbox.activity.noteInput();
      await keepAwake.cancel(sandbox);
      return describeSandbox(sandbox);
    },
  );

  app.delete(
    '/api/terminals/:id/jobs/:pid',
    {
      config,
      schema: {
        summary: 'End a job that a terminal has left running',
        params: IdParamsSchema.extend({ pid: z.coerce.number().int() }),
      },
    },
    async ({ principal, params }, reply) => {
      await terminals.get(principal.userId, params.id).leftJobs.end(params.pid);
      return reply.code(204).send();
    },
  );
}
