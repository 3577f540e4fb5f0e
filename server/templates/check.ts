// Refuses a template that asks for what the driver cannot give.
import type { Config, DriverName } from '../config/schema.ts';
import { checkEachTemplate, overridesOf } from '../config/templates.ts';
import { SandtermError } from '../protocol/errors.ts';
import { checkSandboxSettings } from '../sandbox/check-settings.ts';

/** Under `sandbox` a driver passes over such keys. In a template, each is a promise to the user who picks it. */
const HAS_EFFECT: Record<DriverName, (key: string) => boolean> = {
  local: (key) => key === 'env',
  docker: (key) => key !== 'kubernetes',
  kubernetes: (key) => !['pids', 'runtime', 'disk'].includes(key),
};

export function checkTemplates(config: Config, driver: DriverName): void {
  checkEachTemplate(config, (withTemplate, template) => {
    const key = Object.keys(overridesOf(template)).find((each) => !HAS_EFFECT[driver](each));
    if (key) throw new SandtermError('INVALID_CONFIG', `The ${driver} driver cannot enforce ${key}. Remove that key.`);
    const { network } = withTemplate.sandbox;
    if (template.egress && network !== 'allowlist') {
      const problem = `egress has no effect with network: ${network}. Add network: allowlist, or remove egress.`;
      throw new SandtermError('INVALID_CONFIG', problem);
    }
    checkSandboxSettings(withTemplate, driver);
  });
}
