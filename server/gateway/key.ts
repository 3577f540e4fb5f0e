// Finds the organisation's API key, and refuses a setup that would hand it to a sandbox.
import { readFileSync } from 'node:fs';
import { isAbsolute, relative, sep } from 'node:path';
import type { Config } from '../config/schema.ts';
import { checkEachTemplate } from '../config/templates.ts';
import { SandtermError } from '../protocol/errors.ts';

function refuse(problem: string): never {
  throw new SandtermError('INVALID_CONFIG', problem);
}

function readKeyFile(file: string): string {
  try {
    return readFileSync(file, 'utf8').trim();
  } catch (error) {
    return refuse(`gateway.apiKeyFile: ${(error as Error).message}`);
  }
}

function isInside(folder: string, file: string): boolean {
  const path = relative(folder, file);
  return path.split(sep)[0] !== '..' && !isAbsolute(path);
}

function checkNotShared(key: string, { sandbox, profiles = {}, gateway, file }: Config): void {
  const variables = [sandbox, ...Object.values(profiles)].flatMap(({ env }) => Object.entries(env));
  const [name] = variables.find(([, value]) => value === key) ?? [];
  if (name) refuse(`The variable ${name} would give the gateway's key to every sandbox. Remove it from env.`);

  const holder = gateway.apiKeyFile ?? (file && readFileSync(file, 'utf8').includes(key) ? file : undefined);
  if (holder && sandbox.workspace && isInside(sandbox.workspace, holder)) {
    refuse(`${holder} holds the gateway's key and lies in the workspace, where the sandbox can read it. Move it.`);
  }
  const mount = sandbox.mounts.find(({ source }) => holder && isAbsolute(source) && isInside(source, holder));
  if (mount) refuse(`${holder} holds the gateway's key and lies in the mount ${mount.source}. Move it.`);
}

/** Whether sandboxes with these settings can use the gateway, and cannot learn its key. */
function checkSandbox(key: string | undefined, config: Config): void {
  const { gateway, sandbox } = config;
  if (key === undefined) {
    if (sandbox.network !== 'gateway') return;
    refuse('sandbox.network is gateway, but no key is set. Set SANDTERM_GATEWAY_API_KEY or gateway.apiKeyFile.');
  }
  // Only a cluster can let a sandbox reach one address and no other.
  if (sandbox.network === 'gateway' && gateway.url && sandbox.driver !== 'kubernetes') {
    refuse('With sandbox.network: gateway, a container has no route to gateway.url. Remove it.');
  }
  if (sandbox.network === 'allowlist' && gateway.url) {
    refuse('With sandbox.network: allowlist, a sandbox has no route to gateway.url. Remove it.');
  }
  if (!sandbox.supervisor && !gateway.url && sandbox.driver !== 'local') {
    refuse(
      'Sandboxes reach the gateway through their supervisor. Remove sandbox.supervisor: false, or set gateway.url.',
    );
  }
  checkNotShared(key, config);
}

function checkKey(key: string, { sandbox }: Config): void {
  if (!/^[!-~]{1,1024}$/.test(key)) refuse("The gateway's key must be one word of up to 1,024 ASCII characters.");
  if (/^sk-ant-(oat|ort|sid)/.test(key)) {
    refuse("The gateway's key is a Claude.ai login, which may not be shared. Use an API key from the Claude Console.");
  }
  if (sandbox.network === 'none') {
    refuse('sandbox.network is none, which rules out the gateway too. Write gateway there, or remove the key.');
  }
}

/** Undefined if none is configured. No message quotes the key. */
export function readApiKey(config: Config): string | undefined {
  const { gateway } = config;
  const key = gateway.apiKeyFile ? readKeyFile(gateway.apiKeyFile) : gateway.apiKey;
  if (key !== undefined) checkKey(key, config);
  checkSandbox(key, config);
  checkEachTemplate(config, (own) => checkSandbox(key, own));
  return key;
}
