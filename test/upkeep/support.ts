// What the tests of disk use, keeping awake and left jobs share.
import { expect } from 'vitest';
import { V1Client } from '../support/terminal-clients.ts';

export const MIB = 2 ** 20;

export const sandboxOf = async (server, token = server.key) => (await server.api('GET /api/sandbox', { token })).body;

/** As the server has it by itself, with nobody asking it to measure. */
export const expectDisk = (server) => expect.poll(async () => (await sandboxOf(server)).disk);

export const write = (path: string, mib: number) => `dd if=/dev/zero of=${path} bs=1M count=${mib} 2>&1`;

export const jobsOf = async (server, id: string) => (await server.api(`GET /api/terminals/${id}`)).body.leftJobs ?? [];

export const expectJobs = (server, id: string) =>
  expect.poll(async () => (await jobsOf(server, id)).map(({ command }) => command));

/** Types a line and then `exit` into a new terminal, or into that one once it was started again. */
export async function runAndExit(server, line: string, terminal?: string): Promise<string> {
  const client = new V1Client(server, terminal ? { terminal } : {});
  client.type(`${line}\r`);
  await client.run('echo started');
  client.type('exit\r');
  await client.frame('exit');
  return client.id();
}

export const upload = (server, path: string, body: Uint8Array) =>
  fetch(`${server.url}/api/files/content?path=${path}`, {
    method: 'PUT',
    body,
    headers: { authorization: `Bearer ${server.key}` },
  });
