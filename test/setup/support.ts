// What the tests of setup, dotfiles and clones share.
import { expect } from 'vitest';
import { docker } from '../support/needs.ts';

export const SHELL = { command: ['bash', '--norc'], env: { PS1: 'ready$ ' } };

/** Counts its runs, leaves a service behind, and exits with the code that it finds in /tmp/go, once there is one. */
const SCRIPT = `echo run >>/tmp/runs; echo "installing as $(id -u)"; sleep 4711 &
until [ -s /tmp/go ]; do sleep 0.05; done; echo "last words" >&2; exit "$(cat /tmp/go)"`;
export const GATED_SETUP = ['sh', '-c', SCRIPT];

export const jobOf = async (server, kind: string, token?: string) =>
  (await server.api(`GET /api/setup/${kind}`, { token })).body;
export const expectJob = (server, kind: string, token?: string) => expect.poll(() => jobOf(server, kind, token));

/** The job, once it has ended. */
export async function endOf(server, kind: string) {
  await expectJob(server, kind).toMatchObject({ state: expect.not.stringMatching('running') });
  return jobOf(server, kind);
}

export const sh = (server, command: string) => docker('exec', server.containerOf(), 'sh', '-c', command);
export const finishSetup = (server, code = 0) => sh(server, `echo ${code} >/tmp/go`);
