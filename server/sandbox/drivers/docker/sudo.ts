// `sandbox.sudo`: what root may do in a container, and the file that lets its user become root.
import type Docker from 'dockerode';
import { MARKER_VARIABLE, SUDOERS_FILE } from '../../../../supervisor/protocol.ts';
import { putFiles } from './image-files.ts';

/** Without KILL, what `sudo -u` starts would outlast its terminal. Without any other, apt-get fails or installs wrongly. */
export const SUDO_CAPABILITIES = ['CHOWN', 'DAC_OVERRIDE', 'FOWNER', 'FSETID', 'KILL', 'SETGID', 'SETUID'];

const PROXY_VARIABLES = ['HTTP_PROXY', 'HTTPS_PROXY', 'ALL_PROXY', 'NO_PROXY'];
const KEPT_VARIABLES = [
  ...PROXY_VARIABLES.flatMap((name) => [name, name.toLowerCase()]),
  ...['NODE_USE_ENV_PROXY', 'NODE_EXTRA_CA_CERTS', 'SSL_CERT_FILE', 'SSL_CERT_DIR', 'DEBIAN_FRONTEND'],
  // By these, root's processes are ended with their terminal, or spared under tmux and screen.
  ...[MARKER_VARIABLE, 'TMUX_PANE', 'STY'],
];

/**
 * `use_pty` would move a command out of its terminal's session, `fqdn` asks a DNS that may not be there,
 * `log_allowed` complains at each use for want of AUDIT_WRITE, and `pam_acct_mgmt` refuses a user that /etc/shadow lacks.
 */
const SUDOERS = `# Written by Sandterm, for sandbox.sudo.
Defaults !use_pty, !fqdn, !requiretty, !log_allowed, !pam_acct_mgmt
Defaults env_keep += "${KEPT_VARIABLES.join(' ')}"
ALL ALL=(ALL:ALL) NOPASSWD: ALL
`;

/** For a container that has not started yet. */
export const grantSudo = (container: Docker.Container): Promise<void> =>
  putFiles(container, { [SUDOERS_FILE]: SUDOERS }, 0o440);
