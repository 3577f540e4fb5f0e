// Starts another web terminal around `docker exec -it`. The container and the shell come in each socket's URL.
import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { freePort } from '../../../test/support/server.ts';
import { PS1 } from './client.ts';

export const SHELL = ['bash', '--norc'];
const DOCKER_EXEC = ['docker', 'exec', '-it', `--env=PS1=${PS1}`, '--env=TERM=xterm-256color'];

export const ttydOn = (port: string) => ['ttyd', '--interface=127.0.0.1', `--port=${port}`, '-W', '--url-arg'];
export const shellQueryFor = (container: string) => [container, ...SHELL].map((word) => `arg=${word}`).join('&');

export async function startRival(
  argvOn: (port: string) => string[],
  spawn: (argv: string[]) => ChildProcessWithoutNullStreams,
) {
  const port = await freePort();
  const argv = argvOn(`${port}`);
  const child = spawn([...argv, ...DOCKER_EXEC]);
  const listening = new Promise((resolve) => {
    createInterface(child.stderr).on('line', (line) => line.includes('Listening') && resolve(true));
  });
  if ((await Promise.race([listening, once(child, 'exit')])) !== true) throw new Error(`${argv[0]} did not start.`);
  return { child, port };
}
