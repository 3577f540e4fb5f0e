// A git host for tests: git's own HTTP backend, over repositories in a folder of its own.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { afterAll, beforeAll } from 'vitest';
import { hostAddress } from '../support/claude.ts';

/** Repositories whose name begins with `private` ask for these. */
export const LOGIN = { name: 'ada', token: 'made-up-token-4711' };

export class GitHost {
  readonly root = mkdtempSync(join(tmpdir(), 'sandterm-git-'));
  origin = '';
  private readonly env = { PATH: process.env.PATH, HOME: this.root, GIT_CONFIG_NOSYSTEM: '1' };
  private readonly server = createServer((request, response) => void this.serve(request, response));
  private held?: Promise<void>;

  async listen() {
    const host = hostAddress();
    await once(this.server.listen(0, host), 'listening');
    this.origin = `http://${host}:${this.server.address().port}`;
  }

  /** Commits `files` to a repository, which is made if need be. Returns its address. */
  commit(name: string, files: Record<string, string>) {
    const folder = join(this.root, `${name}.git`);
    for (const [path, text] of Object.entries(files)) {
      mkdirSync(dirname(join(folder, path)), { recursive: true });
      writeFileSync(join(folder, path), text);
    }
    const script =
      'git -c init.defaultBranch=main init -q && git add -A && git -c user.name=T -c user.email=t@example.com commit -qm Add';
    execFileSync('sh', ['-c', script], { cwd: folder, env: this.env });
    return `${this.origin}/${name}.git`;
  }

  /** Keeps every request waiting, until the function that it returns is called. */
  hold(): () => void {
    let release: () => void;
    this.held = new Promise((resolve) => {
      release = resolve;
    });
    return release;
  }

  close() {
    this.server.close();
    this.server.closeAllConnections();
    rmSync(this.root, { recursive: true, force: true });
  }

  private async serve(request, response) {
    const { pathname, search } = new URL(request.url, this.origin);
    const body = await buffer(request);
    await this.held;
    const { authorization, 'content-type': type = '', 'git-protocol': protocol = '' } = request.headers;
    if (pathname.startsWith('/private') && authorization !== `Basic ${btoa(`${LOGIN.name}:${LOGIN.token}`)}`) {
      return response.writeHead(401, { 'www-authenticate': 'Basic realm="git"' }).end();
    }
    const cgi = { PATH_INFO: pathname, QUERY_STRING: search.slice(1), REQUEST_METHOD: request.method };
    const more = { CONTENT_TYPE: type, GIT_PROTOCOL: protocol, GIT_PROJECT_ROOT: this.root, GIT_HTTP_EXPORT_ALL: '1' };
    const backend = spawn('git', ['http-backend'], { env: { ...this.env, ...cgi, ...more } });
    backend.stdin.on('error', () => {}).end(body);
    const answer = await buffer(backend.stdout);
    const end = answer.indexOf('\r\n\r\n');
    const lines = `${answer.subarray(0, end)}`.split('\r\n');
    const { Status = '200', ...headers } = Object.fromEntries(lines.map((line) => line.split(': ')));
    response.writeHead(Number.parseInt(Status, 10), headers).end(answer.subarray(end + 4));
  }
}

export function sharedGitHost() {
  const host = new GitHost();
  beforeAll(() => host.listen());
  afterAll(() => host.close());
  return host;
}
