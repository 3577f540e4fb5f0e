// Which engine to use: the one in the config, or else the one that the docker command would use.
import { createHash } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { z } from 'zod';
import type { Environment } from '../../../config/schema.ts';
import { SandtermError } from '../../../protocol/errors.ts';

export interface Endpoint {
  /** In the form of DOCKER_HOST. */
  address: string;
  /** Holds ca.pem, cert.pem and key.pem. */
  certFolder?: string;
  /** Points the docker command at the same engine, whatever `docker context use` chooses later. */
  cliEnv: Environment;
}

const CliConfigSchema = z.object({ currentContext: z.string().optional() });
const ContextSchema = z.object({ Endpoints: z.object({ docker: z.object({ Host: z.string() }) }) });

function readJson<Value>(file: string, schema: z.ZodType<Value>): Value | undefined {
  try {
    return schema.parse(JSON.parse(readFileSync(file, 'utf8')));
  } catch {
    // The docker command, too, carries on without a config file that it cannot read.
    return undefined;
  }
}

function usualAddress(home: string, { XDG_RUNTIME_DIR }: Environment): string {
  if (process.platform === 'win32') return 'npipe:////./pipe/docker_engine';
  const sockets = ['/var/run/docker.sock', join(home, '.docker/run/docker.sock')];
  if (XDG_RUNTIME_DIR) sockets.push(join(XDG_RUNTIME_DIR, 'docker.sock'));
  return `unix://${sockets.find(existsSync) ?? sockets[0]}`;
}

function ofContext(name: string, cliFolder: string): Endpoint {
  const id = createHash('sha256').update(name).digest('hex');
  const context = readJson(join(cliFolder, 'contexts/meta', id, 'meta.json'), ContextSchema);
  if (!context) {
    const problem = `The Docker context "${name}" does not exist. Choose another with \`docker context use\`.`;
    throw new SandtermError('INVALID_CONFIG', problem);
  }
  const certFolder = join(cliFolder, 'contexts/tls', id, 'docker');
  return {
    address: context.Endpoints.docker.Host,
    certFolder: existsSync(certFolder) ? certFolder : undefined,
    cliEnv: { DOCKER_HOST: '', DOCKER_CONTEXT: name },
  };
}

/** The docker command's own files are read, since the command itself may not be installed. */
export function findEndpoint(configured: string | undefined, env: Environment): Endpoint {
  const home = env.HOME || homedir();
  const cliFolder = env.DOCKER_CONFIG || join(home, '.docker');
  const given = configured ?? env.DOCKER_HOST;
  if (!given) {
    const context = env.DOCKER_CONTEXT || readJson(join(cliFolder, 'config.json'), CliConfigSchema)?.currentContext;
    if (context && context !== 'default') return ofContext(context, cliFolder);
  }
  const address = given || usualAddress(home, env);
  return { address, certFolder: env.DOCKER_CERT_PATH, cliEnv: { DOCKER_HOST: address, DOCKER_CONTEXT: '' } };
}
