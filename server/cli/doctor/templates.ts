// Checks each template: that the driver can enforce it, that someone can be offered it, and that its sandbox runs.
import type { Config } from '../../config/schema.ts';
import { configWith, type Template } from '../../config/templates.ts';
import type { DataFolder } from '../../data-folder.ts';
import type { OnProgress } from '../../sandbox/driver.ts';
import { detectDriver } from '../../sandbox/drivers/index.ts';
import { checkTemplates } from '../../templates/check.ts';
import type { Finding } from './finding.ts';
import { checkNetwork } from './network.ts';
import { checkSandbox } from './sandbox.ts';

function* checkGroups({ auth }: Config, { groups }: Template): Generator<Finding> {
  if (!groups?.length || auth.oidc || auth.header?.groupsHeader) return;
  const said = 'No way of signing in gives groups, so nobody is in those that the template names.';
  yield { topic: 'groups', said, fix: 'Set auth.oidc or auth.header.groupsHeader, or name users.', isOptional: true };
}

/** What is the same for all templates has been said once already, so only the image and what needs a fix are told. */
async function* checkOne(folder: DataFolder, template: Template, onProgress: OnProgress): AsyncGenerator<Finding> {
  const own = { ...folder, config: configWith(folder.config, template) };
  yield* checkGroups(folder.config, template);
  for await (const finding of checkSandbox(own, onProgress)) {
    if (finding.topic === 'image' || (finding.fix && finding.topic !== 'engine')) yield finding;
  }
  if (template.network || template.egress) yield* checkNetwork(own);
}

export async function* checkEveryTemplate(folder: DataFolder, onProgress: OnProgress): AsyncGenerator<Finding> {
  const { config, saved } = folder;
  if (Object.keys(config.templates).length === 0) return;
  try {
    checkTemplates(config, config.sandbox.driver ?? (await detectDriver(config, saved.instanceId)));
  } catch (error) {
    const fix = 'Change that template. The server does not start with it.';
    return yield { topic: 'templates', said: (error as Error).message, fix };
  }
  for (const [name, template] of Object.entries(config.templates)) {
    for await (const finding of checkOne(folder, template, onProgress)) {
      const ownKey = (whole: string, key: string) => (key in template ? `templates.${name}.${key}` : whole);
      const fix = finding.fix?.replace(/\bsandbox\.(\w+)/g, ownKey);
      yield { ...finding, fix, topic: `template ${name}, ${finding.topic}` };
    }
  }
}
