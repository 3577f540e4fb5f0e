// What the tests of settings and secrets share.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { expect } from 'vitest';

export async function putSecret(server, name: string, value: string, token = server.key) {
  const { status, body } = await server.api(`PUT /api/secrets/${name}`, { token, body: { value } });
  expect([status, body]).toEqual([204, '']);
}

export const secretsOf = async (server, token = server.key) =>
  (await server.api('GET /api/secrets', { token })).body.secrets;

export async function changeSettings(server, change: object, token = server.key) {
  const { status, body } = await server.api('PATCH /api/settings', { token, body: change });
  expect(status, body.message).toBe(200);
  return body;
}

export const addUser = async (server, name: string) => {
  const { id, token } = (await server.api('POST /api/admin/users', { body: { name } })).body;
  return { id, token, key: token, port: server.port };
};

/** Shows a variable without printing it, which would put it in saved screens and chats. */
export const printDigest = (name: string) => `printenv ${name} | sha256sum`;
export const digestOf = (value: string) => createHash('sha256').update(`${value}\n`).digest('hex');

/** The files under a folder that hold this text. */
export const filesWith = (text: string, folder: string) =>
  execFileSync('sh', ['-c', 'grep -rlaF -D skip -f - "$0" || true', folder], { input: text, encoding: 'utf8' });

/** A client of the chat socket that allows every tool. */
export function trustingChat(server) {
  const chat = server.chat();
  chat.socket.on('message', (data) => {
    const { type, requestId } = JSON.parse(`${data}`);
    if (type === 'permission.request') void chat.send({ type: 'permission.respond', requestId, allow: true });
  });
  return chat;
}
