// Shell that runs in a sandbox lives in .sh files, where ShellCheck reads it. The build copies them beside their modules.
import { readFileSync } from 'node:fs';

/**
 * The text of a script beside a module, for `sh -c`: `loadScript(import.meta.url, 'list.sh')`. Comment lines are left
 * out, since it travels in a command line, and so are the carriage returns of a checkout on Windows.
 */
export function loadScript(moduleUrl: string, name: string): string {
  const lines = readFileSync(new URL(name, moduleUrl), 'utf8').split(/\r?\n/);
  return lines.filter((line) => !/^\s*(#|$)/.test(line)).join('\n');
}
