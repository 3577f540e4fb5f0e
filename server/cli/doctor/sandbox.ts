// Tries a throwaway sandbox, made as a user's would be, under an instance id that no server will adopt.
import { newId } from '../../auth/secrets.ts';
import { claudeCode } from '../../chat/claude/backend.ts';
import type { Config, DriverName } from '../../config/schema.ts';
import type { DataFolder } from '../../data-folder.ts';
import { DEFAULT_SIZE, OWNER_ID } from '../../protocol/constants.ts';
import type { OnProgress } from '../../sandbox/driver.ts';
import { createDriver, detectDriver } from '../../sandbox/drivers/index.ts';
import type { Sandbox } from '../../sandbox/sandbox.ts';
import { Sandboxes } from '../../sandbox/sandboxes.ts';
import type { Finding } from './finding.ts';

const ENGINE_FIXES: Record<DriverName, string> = {
  docker: 'Start Docker, let this user open its socket (the docker group), or point DOCKER_HOST at it.',
  kubernetes: "Check the kubeconfig or the service account, and its rights in the sandboxes' namespace.",
  local: 'Check that the workspace folder exists.',
};
const IMAGE_FIX = "Build or pull the image, or set sandbox.image to one that has sh and every profile's command.";

const messageOf = (error: unknown) => (error as Error).message;

/** A terminal that looks for every profile's command, and exits. */
async function tryTerminal(sandbox: Sandbox, { profiles = {} }: Config, onProgress: OnProgress): Promise<void> {
  const needs = Object.values(profiles).flatMap(({ command: [program = ''], persist }) => [
    // One that is given by a path may be in the user's own folders, which are not here.
    ...(program.includes('/') ? [] : [program]),
    ...(persist ? ['tmux'] : []),
  ]);
  const process = await sandbox.openPty({ argv: ['hostname'], needs }, DEFAULT_SIZE, onProgress);
  await process.end();
}

async function checkClaude(sandbox: Sandbox, { gateway }: Config, isolated: boolean): Promise<Finding> {
  const { installed, loggedIn, version } = await claudeCode.check(sandbox);
  const finding = { topic: 'Claude Code', isOptional: true } as const;
  if (!installed) {
    const fix = `Run \`npm install -g @anthropic-ai/claude-code\` ${isolated ? 'in the image' : 'here'}.`;
    return { ...finding, said: 'It is not installed, so chats will not work.', fix };
  }
  if (gateway.apiKey || gateway.apiKeyFile) return { ...finding, said: `${version}, with the organisation's key.` };
  if (loggedIn) return { ...finding, said: `${version}, logged in.` };
  if (isolated) return { ...finding, said: `${version}. Each user logs in inside their own sandbox.` };
  return { ...finding, said: `${version}, not logged in.`, fix: 'Run `claude` once, and log in.' };
}

export async function* checkSandbox({ config, log }: DataFolder, onProgress: OnProgress): AsyncGenerator<Finding> {
  const instanceId = `doctor${newId().slice(0, 6)}`;
  const name = config.sandbox.driver ?? (await detectDriver(config, instanceId));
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
    await tryTerminal(sandbox, config, onProgress);
    yield { topic: 'image', said: `${isolated ? config.sandbox.image : 'This machine'} runs a terminal.` };
    yield await checkClaude(sandbox, config, isolated);
  } catch (error) {
    yield { topic: 'image', said: messageOf(error), fix: isolated ? IMAGE_FIX : "Install the profile's command." };
  } finally {
    await sandboxes.purge(sandbox.id).catch((err) => log.warn({ err }, 'could not remove the trial sandbox'));
    sandboxes.driver.close?.();
  }
}
