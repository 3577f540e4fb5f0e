// Cloning a repository, and following, answering and ending the jobs that set a sandbox up.
import type { FastifyRequest } from 'fastify';
import { z } from 'zod';
import { SandtermError } from '../protocol/errors.ts';
import { folderFor, isCloneFolder, isGitUrl, MAX_CLONE_FOLDER_CHARS } from '../protocol/git-url.ts';
import {
  NewCloneSchema,
  SetupAnswerSchema,
  SetupJobSchema,
  SetupJobWithOutputSchema,
  type SetupKind,
  SetupKindSchema,
  SetupSchema,
} from '../protocol/setup.ts';
import type { Services } from '../services.ts';
import { type App, allow } from './types.ts';

const BAD_URL = 'Write an address such as https://example.com/team/app.git or git@example.com:team/app.git.';
const BAD_FOLDER = `Name a folder in the workspace, such as app or work/app, in up to ${MAX_CLONE_FOLDER_CHARS} characters.`;

export function setupRoutes(app: App, { setup, audit }: Services): void {
  const config = allow('user');
  const params = z.object({ kind: SetupKindSchema });
  const one = { params, response: { 200: SetupJobSchema } };
  const all = { response: { 200: SetupSchema } };
  const jobOf = ({ principal, params }: FastifyRequest<{ Params: { kind: SetupKind } }>) =>
    setup.of(principal.userId).get(params.kind);

  app.post(
    '/api/clone',
    {
      config,
      schema: { summary: 'Begin to clone a repository', body: NewCloneSchema, response: { 202: SetupJobSchema } },
    },
    ({ principal, body: { url, folder = folderFor(url) } }, reply) => {
      setup.requireClone(principal.userId);
      if (!isGitUrl(url)) throw new SandtermError('INVALID_REQUEST', BAD_URL);
      if (!isCloneFolder(folder)) throw new SandtermError('INVALID_REQUEST', BAD_FOLDER);
      const { job, isNew } = setup.of(principal.userId).clone(url, folder);
      if (isNew) audit.record(principal, 'clone.start', { url: job.record.url, folder });
      reply.code(202);
      return job.describe();
    },
  );

  app.get(
    '/api/setup',
    { config, schema: { summary: 'List your newest setup, dotfiles and clone', ...all } },
    (request) => setup.describe(request.principal.userId),
  );

  app.post(
    '/api/setup/skip',
    { config, schema: { summary: 'Let programs start before setup and dotfiles have finished', ...all } },
    ({ principal }) => {
      setup.of(principal.userId).skipWait();
      return setup.describe(principal.userId);
    },
  );

  app.get(
    '/api/setup/:kind',
    {
      config,
      schema: { summary: 'Describe a job, with its output', params, response: { 200: SetupJobWithOutputSchema } },
    },
    (request) => jobOf(request).describeWithOutput(),
  );

  app.post(
    '/api/setup/:kind/answer',
    { config, schema: { summary: "Answer a job's question", body: SetupAnswerSchema, ...one } },
    (request) => {
      const job = jobOf(request);
      job.answer(request.body.question, request.body.answer);
      return job.describe();
    },
  );

  app.post('/api/setup/:kind/cancel', { config, schema: { summary: 'End a job', ...one } }, async (request) => {
    const job = jobOf(request);
    await job.cancel();
    return job.describe();
  });

  app.post(
    '/api/setup/:kind/dismiss',
    { config, schema: { summary: 'Note that you have seen how a job ended', ...one } },
    (request) => {
      const job = jobOf(request);
      setup.of(request.principal.userId).dismiss(job);
      return job.describe();
    },
  );

  app.post(
    '/api/setup/:kind/retry',
    {
      config,
      schema: {
        summary: 'Run the setup or install your dotfiles again',
        params: z.object({ kind: SetupKindSchema.exclude(['clone']) }),
      },
    },
    ({ principal, params }, reply) => {
      setup.of(principal.userId).runAgain(params.kind);
      return reply.code(204).send();
    },
  );
}
