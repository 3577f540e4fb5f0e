// The files API as a client sees it, and a shell beside it to check the result.
import { execFileSync } from 'node:child_process';
import { Agent, request } from 'node:http';

export function filesOf(server, driver = 'local', token = server.key) {
  const headers = { authorization: `Bearer ${token}` };
  const url = (query) => `${server.url}/api/files/content?${new URLSearchParams(query)}`;
  return {
    workspace: driver === 'local' ? server.home : '/workspace',
    list: (path) => server.api(`GET /api/files?${new URLSearchParams({ path })}`, { token }),
    get: (path, method = 'GET') => fetch(url({ path }), { method, headers }),
    async put(path, body, query = {}) {
      const response = await fetch(url({ path, ...query }), { method: 'PUT', headers, body });
      return { status: response.status, ...(await response.json()) };
    },
    /** An upload whose body the test writes itself. `answer` is undefined if the connection broke first. */
    open(path, bytes, query = {}) {
      const sending = request(url({ path, ...query }), {
        method: 'PUT',
        headers: { ...headers, ...(bytes !== undefined && { 'content-length': bytes }) },
        agent: new Agent({ keepAlive: true }),
      });
      // Once it is answered, the request no longer hears of its socket's errors.
      sending.on('socket', (socket) => socket.on('error', () => {}));
      const answer = new Promise((resolve) => {
        sending.on('error', () => resolve(undefined));
        sending.on('response', async (response) =>
          resolve({ status: response.statusCode, ...(await new Response(response).json()) }),
        );
      });
      sending.write('x');
      return Object.assign(sending, { answer });
    },
    /** Runs in the workspace, without going through the server. */
    sh(script, ...args) {
      const shell = ['sh', '-c', script, 'sh', ...args];
      const [file, ...rest] = driver === 'local' ? shell : ['docker', 'exec', server.containerOf(), ...shell];
      return execFileSync(file, rest, { cwd: server.home, encoding: 'utf8' });
    },
  };
}
