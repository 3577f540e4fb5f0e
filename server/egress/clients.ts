// What makes a sandbox's programs use the proxy with no set-up: variables, and helpers for those that read none.
import { readFileSync } from 'node:fs';
import type { Logger } from 'pino';
import { proxyVariables } from '../config/proxy.ts';
import { packagePath } from '../package.ts';
import type { RunningSandbox } from '../sandbox/running.ts';
import { loadScript } from '../sandbox/scripts.ts';
import { RUNTIME_MOUNT } from '../sandbox/supervisor/pipe.ts';

export const PORT_IN_SANDBOX = 7779;
const PROXY_URL = `http://127.0.0.1:${PORT_IN_SANDBOX}`;
/** The rest of 127.0.0.0/8 goes to the proxy, where a rule may name it. */
const OWN_LOOPBACK = 'localhost,127.0.0.1,::1,0.0.0.0';
/** People empty /tmp, and the home folder is theirs. */
const FOLDER = '/dev/shm/.sandterm-egress';
const HELPERS = ['tunnel.cjs', 'connect.cjs', 'fetch.cjs', 'git-ssh.sh'];
const INSTALL = loadScript(import.meta.url, 'install.sh');
/** The supervisor's, since the image may have none. */
const NODE = `${RUNTIME_MOUNT}/runtime/loader --library-path ${RUNTIME_MOUNT}/runtime/lib ${RUNTIME_MOUNT}/runtime/js`;
const MAX_NODE_OPTIONS_CHARS = 4096;

export class Clients {
  /** The sandboxes that have the helpers, each with its image's NODE_OPTIONS. */
  private readonly prepared = new WeakMap<RunningSandbox, string>();

  constructor(private readonly log: Logger) {}

  envFor(sandbox?: RunningSandbox): Record<string, string> {
    const variables = {
      ...proxyVariables({ httpProxy: PROXY_URL, httpsProxy: PROXY_URL, noProxy: OWN_LOOPBACK }),
      NODE_USE_ENV_PROXY: '1',
    };
    const ofImage = sandbox && this.prepared.get(sandbox);
    // Node.js would not start at all if it were told to load a file that is missing.
    if (ofImage === undefined) return variables;
    return {
      ...variables,
      NODE_OPTIONS: `--require ${FOLDER}/fetch.cjs ${sandbox?.settings.env.NODE_OPTIONS ?? ofImage}`.trim(),
      SANDTERM_PROXY_COMMAND: `env NODE_OPTIONS= ${NODE} ${FOLDER}/connect.cjs %h %p`,
      GIT_SSH_COMMAND: `sh ${FOLDER}/git-ssh.sh`,
      GIT_SSH_VARIANT: 'ssh',
    };
  }

  /** Never rejects. */
  async prepare(sandbox: RunningSandbox): Promise<void> {
    try {
      const read = (name: string) => readFileSync(packagePath(`dist/server/egress/inside/${name}`), 'utf8');
      const files = HELPERS.flatMap((name) => [name, read(name)]);
      const { code, stdout } = await sandbox.run({ argv: ['sh', '-c', INSTALL, 'sh', FOLDER, ...files] });
      if (code !== 0) throw new Error(`Could not write to ${FOLDER}.`);
      this.prepared.set(sandbox, stdout.slice(0, MAX_NODE_OPTIONS_CHARS));
    } catch (err) {
      this.log.warn({ err }, "git over ssh and Node's fetch will not use the allow-list's proxy");
    }
  }
}
