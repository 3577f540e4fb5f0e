// `sandterm reload`
import { setTimeout as sleep } from 'node:timers/promises';
import type { Command } from 'commander';
import { dataDirOf } from '../../config/load.ts';
import type { ReloadOutcome } from '../../config/reloader.ts';
import { openStore } from '../../data-folder.ts';
import { SandtermError } from '../../protocol/errors.ts';
import { isServerRunning } from '../../store/locks.ts';
import { SettingsStore } from '../../store/settings.ts';
import { globalsOf } from '../shared.ts';

const ANSWER_CHECK_MS = 100;
/** The answer waits for the sandboxes that have to stop. */
const ANSWER_TIMEOUT_MS = 80_000;

/** It reads no config itself: the server's file, variables and flags are the ones that count. */
async function askServer(dataDir: string): Promise<ReloadOutcome> {
  const store = openStore(dataDir);
  try {
    const saved = await SettingsStore.load(store);
    const request = await saved.requestReload();
    for (const deadline = Date.now() + ANSWER_TIMEOUT_MS; Date.now() < deadline; await sleep(ANSWER_CHECK_MS)) {
      const isRunning = isServerRunning(dataDir);
      await store.refresh();
      const answer = saved.get('reloadAnswer');
      if (answer && answer.request >= request) return answer.outcome;
      if (!isRunning) {
        throw new SandtermError('NOT_FOUND', `No server is running on ${dataDir}. Its next start reads the config.`);
      }
    }
    throw new SandtermError('CONFLICT', 'The server has not answered. Its log says whether it reloaded.');
  } finally {
    await store.close();
  }
}

function describe({ file, changed, stopped, withdrawn }: ReloadOutcome & { isApplied: true }): string[] {
  const line = (title: string, keys: string[]) => (keys.length ? [`${title}: ${keys.join(', ')}`] : []);
  const changes = [
    ...line('Applied', changed.now),
    ...line("Applied at each sandbox's next start", changed.sandbox),
    ...line('Not applied until the server restarts', changed.restart),
    ...(stopped ? [`Sandboxes stopped, because their network or folders changed: ${stopped}`] : []),
    ...(withdrawn ? [`Users who lost their template, and are back on the default: ${withdrawn}`] : []),
  ];
  return [file ? `Read ${file}.` : 'There is no config file.', ...(changes.length ? changes : ['Nothing changed.'])];
}

export function reloadCommand(program: Command): void {
  program
    .command('reload')
    .description('have the running server read its config again, and say what changed')
    .action(async (_, self: Command) => {
      const globals = globalsOf(self);
      const outcome = await askServer(dataDirOf(globals));
      if (outcome.isApplied) return console.log(describe(outcome).join('\n'));
      throw new SandtermError('INVALID_CONFIG', `${outcome.problem}\nNothing changed. The server runs on as before.`);
    });
}
