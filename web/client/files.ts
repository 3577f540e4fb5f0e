// Browsing a sandbox, and moving files in and out of it, from a page.
import { SandtermError } from '../../server/protocol/errors.ts';
import type { FolderListing, IfExists, TextFile, Uploaded } from '../../server/protocol/files.ts';
import type { Api } from './api.ts';

const CONTENT = 'api/files/content';
const TEXT = 'api/files/text';
/** A link that drops packets would otherwise hold a save for many minutes. */
const SAVE_TIMEOUT_MS = 60_000;
/** A browser needs the address of a blob only until it has begun to save it. */
const BLOB_LIFETIME_MS = 60_000;

export interface UploadOptions {
  ifExists?: IfExists;
  onProgress?(sentBytes: number): void;
  signal?: AbortSignal;
}

/** Paths are inside the sandbox, a relative one counts from the workspace, and `~` is the home folder. */
export class Files {
  constructor(private readonly api: Api) {}

  /** With `background`, it neither starts the sandbox nor puts off its stop. */
  list(path = '.', signal?: AbortSignal, { background }: { background?: boolean } = {}): Promise<FolderListing> {
    return this.api.request('GET', 'api/files', { query: { path, background }, signal });
  }

  /** Resolves with the absolute path that the file got. */
  upload(path: string, content: Blob, { ifExists, onProgress, signal }: UploadOptions = {}): Promise<string> {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      // fetch reports no progress.
      const request = new XMLHttpRequest();
      request.open('PUT', this.api.url(CONTENT, { path, ifExists }));
      const headers = { ...this.api.headers(), 'content-type': 'application/octet-stream' };
      for (const [name, value] of Object.entries(headers)) request.setRequestHeader(name, value);
      request.responseType = 'json';
      request.upload.onprogress = ({ loaded }) => onProgress?.(loaded);
      const abort = () => request.abort();
      signal?.addEventListener('abort', abort);
      request.onloadend = () => {
        signal?.removeEventListener('abort', abort);
        const { status, response } = request;
        if (status === 201) resolve(response.path);
        else reject(signal?.aborted ? signal.reason : refusal(status, response));
      };
      request.send(content);
    });
  }

  /** Resolves with the absolute path that the folder got. With `replace`, one that is there is kept as it is. */
  async makeFolder(path: string, { ifExists }: { ifExists?: IfExists } = {}): Promise<string> {
    return (await this.api.request<Uploaded>('POST', 'api/files/folders', { query: { path, ifExists } })).path;
  }

  readText(path: string, signal?: AbortSignal): Promise<TextFile> {
    return this.api.request('GET', TEXT, { query: { path }, signal });
  }

  /** Resolves with the new version. Fails with `CONFLICT` if `version` is given and the file no longer has it. */
  async saveText(path: string, text: string, version?: string): Promise<string> {
    const request = { body: { path, text, version }, signal: AbortSignal.timeout(SAVE_TIMEOUT_MS) };
    return (await this.api.request<Pick<TextFile, 'version'>>('PUT', TEXT, request)).version;
  }

  /** Hands a file, or a folder as a .tar.gz, to the browser's downloads. */
  async download(path: string): Promise<void> {
    const url = this.api.url(CONTENT, { path });
    const headers = this.api.headers();
    // A link cannot carry a token, so with one the content passes through a blob. With a cookie, the browser
    // fetches it itself but would not say why that failed, so a HEAD asks first.
    const isDirect = !headers.authorization;
    const ask = (method: string) => fetch(url, { method, headers }).catch(() => Promise.reject(refusal(0)));
    let response = await ask(isDirect ? 'HEAD' : 'GET');
    const isChecked = isDirect && response.ok;
    if (isDirect && !isChecked) response = await ask('GET');
    if (!response.ok) throw refusal(response.status, await response.json().catch(() => undefined));

    const link = document.createElement('a');
    link.href = isChecked ? url : URL.createObjectURL(await response.blob());
    const name = path.split('/').findLast(Boolean) ?? 'sandbox';
    link.download = response.headers.get('content-type') === 'application/gzip' ? `${name}.tar.gz` : name;
    link.click();
    if (!isChecked) setTimeout(URL.revokeObjectURL, BLOB_LIFETIME_MS, link.href);
  }
}

function refusal(status: number, body?: { code?: unknown; message: string } | null): SandtermError<string> {
  if (typeof body?.code === 'string') return new SandtermError(body.code, body.message);
  if (status === 413) return new SandtermError('TOO_LARGE', 'A proxy before the server refused a file of this size.');
  const problem = status ? `The server cannot be reached: the answer was HTTP ${status}.` : 'The connection was lost.';
  return new SandtermError('UNREACHABLE', problem);
}
