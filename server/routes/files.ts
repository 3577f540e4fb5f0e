// Browsing the caller's sandbox, and moving files in and out of it.
import { Readable } from 'node:stream';
import contentDisposition from 'content-disposition';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { SandtermError, userError } from '../protocol/errors.ts';
import {
  FileQuerySchema,
  FolderListingSchema,
  ListQuerySchema,
  MAX_TEXT_BYTES,
  SavedTextSchema,
  TextEditSchema,
  TextFileSchema,
  type Uploaded,
  UploadedSchema,
  UploadQuerySchema,
} from '../protocol/files.ts';
import { OpenCounts } from '../rates.ts';
import { type Download, inspect, read } from '../sandbox/files/download.ts';
import { listFolder } from '../sandbox/files/list.ts';
import { readText, saveText } from '../sandbox/files/text.ts';
import { makeFolder, upload } from '../sandbox/files/upload.ts';
import type { Services } from '../services.ts';
import { type App, allow } from './types.ts';

/** Each takes a few of the sandbox's processes. A browser makes six at once over HTTP/1.1. */
const MAX_REQUESTS_PER_USER = 32;
/** A transfer keeps its sandbox running, so one that moves nothing must end. */
const STALLED_AFTER_MS = 5 * 60_000;
/** JSON takes up to six bytes for one. */
const MAX_EDIT_BODY_BYTES = 7 * MAX_TEXT_BYTES;

function checkHasName(path: string): void {
  if (/^~$|(^|\/)\.{0,2}$/.test(path))
    throw new SandtermError('INVALID_REQUEST', "The path must end in the file's name.");
}

function describeDownload(reply: FastifyReply, { name, isFolder, bytes }: Download): void {
  // To a browser, a backslash would begin the name anew.
  const saved = name.replaceAll('\\', '_');
  reply.headers({
    // Never a type that a browser would run or show.
    'content-type': isFolder ? 'application/gzip' : 'application/octet-stream',
    'content-disposition': contentDisposition(saved, { fallback: saved.replace(/[^ -~]/g, '_') }),
    'content-security-policy': "default-src 'none'; sandbox",
    'cache-control': 'no-store',
    // Or nginx would spool it to its own disk.
    'x-accel-buffering': 'no',
  });
  if (bytes) reply.header('content-length', bytes);
}

export async function fileRoutes(app: App, { config: { files }, sandboxes, connections, disks, audit }: Services) {
  const config = allow('user');
  const transfers = new OpenCounts();

  /** Admits a request. The signal says that the caller has left, has stalled or was revoked. */
  function begin({ request: { principal }, raw: response }: FastifyReply, refusal: string | false, background = false) {
    const { userId } = principal;
    if (refusal) throw new SandtermError('FORBIDDEN', refusal);
    if (!sandboxes.driver.hasShell) {
      throw new SandtermError('FORBIDDEN', 'Files need a POSIX shell, which the local sandbox lacks on Windows.');
    }
    const interrupted = new SandtermError('INVALID_REQUEST', 'The transfer was interrupted.');
    if (response.closed) throw interrupted;
    const leave = transfers.take(userId, MAX_REQUESTS_PER_USER);
    if (!leave) {
      const problem = `You have ${MAX_REQUESTS_PER_USER} transfers under way, which is the limit. Wait for one to end.`;
      throw new SandtermError('LIMIT_REACHED', problem);
    }
    response.once('close', leave);
    const sandbox = sandboxes.of(userId);
    const forget = connections.add(principal, () => response.destroy());
    const release = background ? undefined : sandbox.activity.hold('working');
    const controller = new AbortController();
    response.setTimeout(STALLED_AFTER_MS).once('close', () => {
      forget();
      release?.();
      controller.abort(interrupted);
    });
    return { sandbox, signal: controller.signal };
  }
  const beginDownload = (reply: FastifyReply) =>
    begin(reply, !files.download && 'Downloads are turned off here (files.download).');
  const beginUpload = (reply: FastifyReply) =>
    begin(reply, !files.upload && 'Uploads are turned off here (files.upload).');

  /** Records how a write to `path` ends. */
  async function audited<Saved extends Uploaded>(
    by: FastifyRequest['principal'],
    path: string,
    bytes: number,
    write: Promise<Saved>,
  ) {
    try {
      const saved = await write;
      audit.record(by, 'file.upload', { path: saved.path, bytes, complete: true });
      return saved;
    } catch (error) {
      audit.record(by, 'file.upload', { path, bytes, complete: false, cause: userError(error).message });
      throw error;
    }
  }

  app.get(
    '/api/files',
    {
      config,
      schema: { summary: 'List a folder', querystring: ListQuerySchema, response: { 200: FolderListingSchema } },
    },
    ({ query }, reply) => {
      const refusal = !files.upload && !files.download && 'File transfer is turned off here.';
      const { sandbox } = begin(reply, refusal, query.background);
      const runner = query.background ? sandbox.running : sandbox;
      if (!runner) throw new SandtermError('CONFLICT', 'The sandbox is not running.');
      return listFolder(runner, query.path);
    },
  );

  app.route({
    method: ['GET', 'HEAD'],
    url: '/api/files/content',
    config,
    schema: { summary: 'Download a file, or a folder as a .tar.gz', querystring: FileQuerySchema },
    async handler({ method, query, principal }, reply) {
      const { sandbox, signal } = beginDownload(reply);
      const download = await inspect(sandbox, query.path);
      signal.throwIfAborted();
      describeDownload(reply, download);
      if (method === 'HEAD') return reply.send();

      const content = Readable.from(read(sandbox, download, signal), { objectMode: false });
      let bytes = 0;
      signal.addEventListener('abort', () => {
        const complete = content.readableEnded || bytes === download.bytes;
        audit.record(principal, 'file.download', { path: download.path, bytes, complete });
      });
      // Paused, or counting would start the flow before Fastify listens.
      content.pause().on('data', (chunk: Buffer) => {
        bytes += chunk.length;
      });
      return reply.send(content);
    },
  });

  app.get(
    '/api/files/text',
    {
      config,
      schema: { summary: 'Read a text file', querystring: FileQuerySchema, response: { 200: TextFileSchema } },
    },
    async ({ query, principal }, reply) => {
      const { sandbox, signal } = beginDownload(reply);
      const file = await readText(sandbox, query.path, signal);
      audit.record(principal, 'file.download', {
        path: file.path,
        bytes: Buffer.byteLength(file.text),
        complete: true,
      });
      return reply.header('cache-control', 'no-store').send(file);
    },
  );

  app.put(
    '/api/files/text',
    {
      config,
      bodyLimit: MAX_EDIT_BODY_BYTES,
      schema: {
        summary: 'Save a text file, unless it has changed',
        body: TextEditSchema,
        response: { 200: SavedTextSchema },
      },
    },
    ({ body, principal }, reply) => {
      const { sandbox, signal } = beginUpload(reply);
      checkHasName(body.path);
      sandbox.disk.checkWritable();
      return audited(principal, body.path, Buffer.byteLength(body.text), saveText(sandbox, body, signal));
    },
  );

  app.post(
    '/api/files/folders',
    { config, schema: { summary: 'Make a folder', querystring: UploadQuerySchema, response: { 201: UploadedSchema } } },
    async ({ query, principal }, reply) => {
      const { sandbox } = beginUpload(reply);
      checkHasName(query.path);
      sandbox.disk.checkWritable();
      const making = makeFolder(sandbox, query.path, query.ifExists).then((path) => ({ path }));
      return reply.code(201).send(await audited(principal, query.path, 0, making));
    },
  );

  await app.register(async (scope: App) => {
    // The body is the file, whatever type it claims to be.
    scope.removeAllContentTypeParsers();
    scope.addContentTypeParser('*', (_request, _body, done) => done(null));
    scope.put(
      '/api/files/content',
      {
        config,
        schema: {
          summary: 'Upload the body as a file',
          querystring: UploadQuerySchema,
          response: { 201: UploadedSchema },
        },
      },
      async ({ query, headers, raw: body, principal }, reply) => {
        const { sandbox, signal } = beginUpload(reply);
        const bytes = Number(headers['content-length']);
        if (Number.isNaN(bytes)) throw new SandtermError('INVALID_REQUEST', 'An upload needs a Content-Length header.');
        if (bytes > files.maxUpload) {
          throw new SandtermError(
            'TOO_LARGE',
            `An upload can have at most ${files.maxUpload} bytes (files.maxUpload).`,
          );
        }
        checkHasName(query.path);
        try {
          const saving = disks
            .withRoom(sandbox.id, bytes, () => upload(sandbox, { ...query, bytes, body }, signal))
            .then((path) => ({ path }));
          const saved = await audited(principal, query.path, bytes, saving);
          return reply.code(201).send(saved);
        } catch (error) {
          // A browser reads the answer only once it has sent the whole body.
          body.resume();
          throw error;
        }
      },
    );
  });
}
