// Starting, stopping, listing and reading recordings. An admin reaches only those that the operator asked for.
import { z } from 'zod';
import type { Principal } from '../auth/credentials.ts';
import { IdParamsSchema } from '../protocol/api.ts';
import { SandtermError } from '../protocol/errors.ts';
import { AdminRecordingSchema, type Recording, RecordingSchema } from '../protocol/recordings.ts';
import { noSuchRecording } from '../recordings/recordings.ts';
import type { Services } from '../services.ts';
import { type App, allow } from './types.ts';

const AdminQuerySchema = z.object({
  userId: z.string().optional(),
  skip: z.coerce.number().int().min(0).default(0),
  limit: z.coerce.number().int().min(1).max(1000).default(100),
});

export function recordingRoutes(app: App, { recordings, terminals, audit }: Services): void {
  const [config, params] = [allow('user'), IdParamsSchema];
  const isOverseen = ({ role }: Principal, { adminsCanWatch }: Recording) => role === 'admin' && adminsCanWatch;
  const about = ({ id, terminalId, userId }: Recording) => ({
    recording: id,
    terminal: terminalId,
    user: recordings.nameOf(userId),
    userId,
  });

  /** One that the caller may not see is as unknown as one that never was. */
  function find(id: string, maySee: (recording: Recording) => boolean): Recording {
    const recording = recordings.find(id);
    if (recording && maySee(recording)) return recording;
    throw noSuchRecording();
  }

  app.post(
    '/api/terminals/:id/recording',
    { config, schema: { summary: 'Start to record a terminal', params, response: { 200: RecordingSchema } } },
    async ({ principal, params }) => {
      const { recording, isNew } = await terminals.get(principal.userId, params.id).tap.start();
      if (isNew) audit.record(principal, 'recording.start', about(recording));
      return recording;
    },
  );

  app.delete(
    '/api/terminals/:id/recording',
    { config, schema: { summary: 'Stop recording a terminal', params } },
    async ({ principal, params }, reply) => {
      const recording = await terminals.get(principal.userId, params.id).tap.stop();
      if (recording) audit.record(principal, 'recording.stop', about(recording));
      return reply.code(204).send();
    },
  );

  app.get(
    '/api/recordings',
    {
      config,
      schema: {
        summary: 'List your recordings, newest first',
        response: { 200: z.object({ recordings: z.array(RecordingSchema) }) },
      },
    },
    async ({ principal }) => ({ recordings: await recordings.list(({ userId }) => userId === principal.userId) }),
  );

  app.get(
    '/api/recordings/:id',
    { config, schema: { summary: 'Download a recording, as asciicast version 2', params } },
    async ({ principal, params, ip: address }, reply) => {
      const recording = find(params.id, (each) => each.userId === principal.userId || isOverseen(principal, each));
      const { bytes, content } = await recordings.read(recording);
      if (isOverseen(principal, recording)) audit.record(principal, 'recording.view', { ...about(recording), address });
      const time = new Date(recording.startedAt).toISOString().replace(/:|\..*/g, '');
      return reply
        .headers({
          'content-type': 'application/x-asciicast',
          'content-length': bytes,
          'content-disposition': `attachment; filename="sandterm-${time}.cast"`,
          'cache-control': 'no-store',
        })
        .send(content);
    },
  );

  app.delete(
    '/api/recordings/:id',
    { config, schema: { summary: 'Delete a recording that you started', params } },
    async ({ principal, params }, reply) => {
      const recording = find(params.id, ({ userId }) => userId === principal.userId);
      if (recording.adminsCanWatch) {
        throw new SandtermError('FORBIDDEN', 'The operator asked for this recording, so you cannot delete it.');
      }
      await audit.attempt(principal, 'recording.delete', about(recording), () => recordings.delete(recording));
      return reply.code(204).send();
    },
  );

  app.get(
    '/api/admin/recordings',
    {
      config: allow('admin'),
      schema: {
        summary: 'List the recordings that the operator asked for, newest first',
        querystring: AdminQuerySchema,
        response: { 200: z.object({ recordings: z.array(AdminRecordingSchema), total: z.int() }) },
      },
    },
    async ({ query: { userId, skip, limit } }) => {
      const all = await recordings.list((each) => each.adminsCanWatch && each.userId === (userId ?? each.userId));
      const page = all.slice(skip, skip + limit);
      return { recordings: page.map((each) => ({ ...each, user: recordings.nameOf(each.userId) })), total: all.length };
    },
  );

  app.delete(
    '/api/admin/recordings/:id',
    { config: allow('admin'), schema: { summary: 'Delete a recording that the operator asked for', params } },
    async ({ principal, params }, reply) => {
      const recording = find(params.id, ({ adminsCanWatch }) => adminsCanWatch);
      if (!recording.endedAt) throw new SandtermError('CONFLICT', 'This recording goes on until its terminal ends.');
      await audit.attempt(principal, 'recording.delete', about(recording), () => recordings.delete(recording));
      return reply.code(204).send();
    },
  );
}
