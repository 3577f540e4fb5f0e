// Tries a throwaway sandbox, made as a user's would be, under an instance id that no server will adopt.
import { mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { newId } from '../../auth/secrets.ts';
import { claudeCode } from '../../chat/claude/backend.ts';
import type { Config, DriverName } from '../../config/schema.ts';
import type { DataFolder } from '../../data-folder.ts';
import { DEFAULT_SIZE, OWNER_ID } from '../../protocol/constants.ts';
import { SandtermError } from '../../protocol/errors.ts';
import { checkSandboxSettings } from '../../sandbox/check-settings.ts';
import type { OnProgress, SandboxDriver } from '../../sandbox/driver.ts';
import { createDriver, detectDriver } from '../../sandbox/drivers/index.ts';
import type { Sandbox } from '../../sandbox/sandbox.ts';
import { Sandboxes } from '../../sandbox/sandboxes.ts';
import type { Finding } from './finding.ts';

const ENGINE_FIXES: Record<DriverName, string> = {
  docker: 'Start Docker, let this user open its socket (the docker group), or point DOCKER_HOST at it.',
  kubernetes: "Check the kubeconfig or the service account, and its rights in the sandboxes' namespace.",
  local: 'Check that the workspace folder exists.',
};
const IMAGE_FIX = 'Build or pull the image, or set sandbox.image to one that has sh.';

const messageOf = (error: unknown) => (error as Error).message;

const hasGateway = ({ gateway }: Config) => !!(gateway.apiKey || gateway.apiKeyFile);

/** A command that must be in the sandbox, and what for. */
interface Need {
  command: string;
  purpose: string;
  env?: Record<string, string>;
}

function needsOf(config: Config, hasSupervisor: boolean): Need[] {
  return Object.entries(config.profiles ?? {}).flatMap(([name, profile]) => {
    const [command = ''] = profile.command;
    return [
      // One that is given by a path may be in the user's own folders, which are not here.
      ...(command.includes('/') ? [] : [{ command, env: profile.env, purpose: `the profile ${name}` }]),
      ...(profile.persist && !hasSupervisor ? [{ command: 'tmux', purpose: `persist in the profile ${name}` }] : []),
    ];
  });
}

/** Opens a terminal, and then one for each need, since a launch names only the first command that it lacks. */
async function checkImage(sandbox: Sandbox, config: Config, onProgress: OnProgress): Promise<Finding> {
  const tryTerminal = async (needs: string[], env?: Need['env']) =>
    (await sandbox.openPty({ argv: ['hostname'], needs, env }, DEFAULT_SIZE, onProgress)).end();
  await tryTerminal([]);
  const missing: string[] = [];
  for (const { command, purpose, env } of needsOf(config, !sandbox.running?.withoutSupervisor)) {
    await tryTerminal([command], env).catch((error) => {
      if (!(error instanceof SandtermError && error.code === 'COMMAND_NOT_FOUND')) throw error;
      missing.push(`${command} (for ${purpose})`);
    });
  }
  const where = sandbox.isolated ? config.sandbox.image : 'This machine';
  if (!missing.length) return { topic: 'image', said: `${where} runs a terminal.` };
  const fix = sandbox.isolated
    ? 'Install each in the image, or set sandbox.image to one that has it.'
    : 'Install each.';
  return { topic: 'image', said: `${where} lacks ${new Intl.ListFormat('en').format(missing)}.`, fix };
}

function checkSupervisor({ running, isolated }: Sandbox, config: Config): Finding {
  const [topic, why] = ['supervisor', running?.withoutSupervisor] as const;
  const lasting = isolated ? 'terminals and chats' : 'terminals with persist: true';
  if (!why) return { topic, said: `It runs, so ${lasting} outlive a restart of the server.` };
  const isNeeded = isolated && hasGateway(config) && !config.gateway.url;
  const loss = isNeeded ? 'Sandboxes cannot reach the gateway.' : 'Programs end with the server, except under tmux.';
  const said = `There is none. ${why} ${loss}`;
  if (!config.sandbox.supervisor)
    return { topic, said, fix: 'Remove sandbox.supervisor: false.', isOptional: !isNeeded };
  const fix = isolated
    ? "Set sandbox.supervisorImage to an image with Node.js 20 or later, for the sandbox's architecture."
    : 'Use Linux and a data folder with a short path, or --sandbox docker.';
  return { topic, said, fix, isOptional: !isNeeded };
}

async function* checkContainer(sandbox: Sandbox, driver: SandboxDriver): AsyncGenerator<Finding> {
  const { image, entrypoint, sudo } = sandbox.settings;
  const problem = sandbox.running?.entrypoint?.problem;
  const [program] = (await driver.entrypointOf?.(image)) ?? [];
  if (problem) {
    const fix = 'It runs as sandbox.user, and should end with `exec "$@"`. Mend it, or remove sandbox.entrypoint.';
    yield { topic: 'entrypoint', said: problem, fix };
  } else if (entrypoint) yield { topic: 'entrypoint', said: 'It runs.' };
  else if (program) {
    const said = `${image} has an ENTRYPOINT, ${program}, which sandboxes skip.`;
    const fix = 'If it starts a service or sets variables that users need, set sandbox.entrypoint: true.';
    yield { topic: 'entrypoint', said, fix, isOptional: true };
  }
  if (!sudo) return;
  const { code, stderr } = await sandbox.run({ argv: ['sh', '-c', 'sudo -n true'] });
  const fix = 'Install the sudo package in the image, or remove sandbox.sudo.';
  yield { topic: 'sudo', ...(code === 0 ? { said: 'It works.' } : { said: `It fails: ${stderr.trim()}`, fix }) };
}

async function checkClaude(sandbox: Sandbox, config: Config, isolated: boolean): Promise<Finding> {
  const { installed, loggedIn, version } = await claudeCode.check(sandbox);
  const finding = { topic: 'Claude Code', isOptional: true } as const;
  if (!installed) {
    const fix = `Run \`npm install -g @anthropic-ai/claude-code\` ${isolated ? 'in the image' : 'here'}.`;
    return { ...finding, said: 'It is not installed, so chats will not work.', fix };
  }
  if (hasGateway(config)) return { ...finding, said: `${version}, with the organisation's key.` };
  if (loggedIn) return { ...finding, said: `${version}, logged in.` };
  if (isolated) return { ...finding, said: `${version}. Each user logs in inside their own sandbox.` };
  return { ...finding, said: `${version}, not logged in.`, fix: 'Run `claude` once, and log in.' };
}

export async function* checkSandbox({ config, log }: DataFolder, onProgress: OnProgress): AsyncGenerator<Finding> {
  // Supervisors listen in the data folder. A trial that met the server's would end the programs that it does not know.
  const dataDir = mkdtempSync(join(config.dataDir, 'try'));
  try {
    yield* tryIn(config, dataDir, log, onProgress);
  } finally {
    rmSync(dataDir, { recursive: true, force: true });
  }
}

async function* tryIn(
  real: Config,
  dataDir: string,
  log: DataFolder['log'],
  onProgress: OnProgress,
): AsyncGenerator<Finding> {
  const config = { ...real, dataDir };
  const instanceId = `doctor${newId().slice(0, 6)}`;
  const name = config.sandbox.driver ?? (await detectDriver(config, instanceId));
  try {
    checkSandboxSettings(real, name);
  } catch (error) {
    return yield {
      topic: 'config',
      said: messageOf(error),
      fix: 'Change that key. The server does not start with it.',
    };
  }
  let sandboxes: Sandboxes | undefined;
  try {
    sandboxes = new Sandboxes(await createDriver(name, config, instanceId), config, { instanceId, log });
    await sandboxes.driver.list();
  } catch (error) {
    sandboxes?.driver.close?.();
    return yield { topic: 'engine', said: messageOf(error), fix: ENGINE_FIXES[name] };
  }
  const { isolated } = sandboxes.driver;
  const unisolated = { said: 'local, which isolates nothing.', fix: 'Start Docker, and use --sandbox docker.' };
  yield { topic: 'engine', isOptional: true, ...(isolated ? { said: `${name} answers.` } : unisolated) };

  const sandbox = sandboxes.of(isolated ? 'trial' : OWNER_ID);
  try {
    yield await checkImage(sandbox, config, onProgress);
    yield checkSupervisor(sandbox, config);
    yield* checkContainer(sandbox, sandboxes.driver);
    yield await checkClaude(sandbox, config, isolated);
  } catch (error) {
    yield { topic: 'image', said: messageOf(error), fix: isolated ? IMAGE_FIX : ENGINE_FIXES.local };
  } finally {
    await sandboxes.purge(sandbox.id).catch((error) => onProgress(`The trial sandbox stays: ${messageOf(error)}`));
    sandboxes.driver.close?.();
  }
}
