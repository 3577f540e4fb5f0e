// The caller's templates, and switching among them.
import { settingsWith, type Template } from '../config/templates.ts';
import { DEFAULT_TEMPLATE } from '../protocol/constants.ts';
import { TemplateChoiceSchema, type TemplateInfo, type TemplatesInfo, TemplatesSchema } from '../protocol/templates.ts';
import type { Services } from '../services.ts';
import { type App, allow } from './types.ts';

/** Never its variables, its users or the host's paths. */
function describeOffer({ config, sandboxes, terminals }: Services, name: string, template: Template): TemplateInfo {
  const { image, memory, cpus, disk, network, sudo, mounts } = settingsWith(config.sandbox, template);
  const size = { memoryBytes: memory, cpus, diskBytes: disk };
  return {
    name,
    description: template.description,
    profiles: terminals.profiles.under(template).map((profile) => profile.name),
    sandbox: sandboxes.driver.isolated
      ? { image, ...size, network, sudo, mounts: mounts.map(({ target }) => target) }
      : undefined,
  };
}

export function describeTemplates(services: Services, userId: string): TemplatesInfo {
  const { templates, templateSwitches } = services;
  const offered: [string, Template][] = [[DEFAULT_TEMPLATE, {}], ...templates.offeredTo(userId)];
  return {
    current: templates.nameOf(userId),
    offered: offered.map((offer) => describeOffer(services, ...offer)),
    lost: templateSwitches.lostBy(userId),
  };
}

export function templateRoutes(app: App, services: Services): void {
  const { templateSwitches } = services;
  const [config, response] = [allow('user'), { 200: TemplatesSchema }];

  app.get('/api/templates', { config, schema: { summary: 'List your templates', response } }, ({ principal }) =>
    describeTemplates(services, principal.userId),
  );

  app.put(
    '/api/templates/current',
    {
      config,
      schema: {
        summary: 'Stop your sandbox and switch template, keeping the files',
        body: TemplateChoiceSchema,
        response,
      },
    },
    async ({ principal, body }) => {
      await templateSwitches.choose(principal, body.name);
      return describeTemplates(services, principal.userId);
    },
  );

  app.delete(
    '/api/templates/lost',
    { config, schema: { summary: 'Dismiss the news that you lost a template' } },
    async ({ principal }, reply) => {
      await templateSwitches.dismissLoss(principal.userId);
      return reply.code(204).send();
    },
  );
}
