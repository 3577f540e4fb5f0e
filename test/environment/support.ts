// Images that were not made for Sandterm, and every way to run a command in a sandbox.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { LOGIN_SHELL } from '../../server/sandbox/environment/shells.ts';
import { Machine, sandterm } from '../remote/support.ts';
import { ChatClient } from '../support/chat-client.ts';
import { docker } from '../support/needs.ts';
import { PlainClient, V1Client } from '../support/terminal-clients.ts';

/** `script` runs as root in `base`. `changes` are Dockerfile lines. Returns what removes the image. */
export function deriveImage(name: string, base: string, script: string, changes: string[]) {
  docker('run', '--name', name, '--user', '0', '--network', 'none', base, 'sh', '-ec', script);
  docker('commit', ...changes.flatMap((change) => ['-c', change]), name, name);
  docker('rm', name);
  return () => void docker('rmi', '--force', name);
}

/** Takes all that is Sandterm's out of the default image. */
export const UNDO = 'userdel --remove sandbox 2>/dev/null; rm /etc/profile.d/00-sandterm.sh /root/.local';
export const NO_USER = ['ENV LANG= PATH=/opt/maker/bin:/usr/local/bin:/usr/bin:/bin', 'USER 0'];

export const addUser = (uid: number) => `mkdir -p /etc /home/dev/tools
echo 'dev:x:${uid}:${uid}::/home/dev:/bin/sh' >>/etc/passwd
printf '#!/bin/sh\\necho from the image\\n' >/home/dev/tools/image-tool; chmod +x /home/dev/tools/image-tool
echo dotfile >/home/dev/.toolrc
[ ! -d /etc/skel ] || cp -a /etc/skel/. /home/dev
chown -R ${uid}:${uid} /home/dev`;
export const OWN_USER = ['ENV LANG= PATH=/home/dev/tools:/usr/local/bin:/usr/bin:/bin', 'USER dev'];

/** As an installer does: at the end of .bashrc, which only an interactive shell gets to. */
export const INSTALL_TOOL = `mkdir ~/mine; printf '#!/bin/sh\\necho from the user\\n' >~/mine/user-tool; chmod +x ~/mine/*
for file in ~/.bashrc ~/.profile; do echo 'echo Welcome; export PATH=$HOME/mine:$PATH' >>$file; [ -x /bin/bash ] && break; done`;

export const REPORT = `printf '%s|' "$(whoami)" "$USER" "$LOGNAME" "$SHELL" "$HOME" "$PATH" "$LANG" "$TZ" "$(user-tool)"`;

/** Runs /workspace/script, and marks what it printed. */
const RUN = `printf '<%s>%s</out>\\n' out "$(sh /workspace/script 2>&1)"`;
export const PROFILES = {
  shell: { command: ['sh', '-c', LOGIN_SHELL] },
  program: { command: ['sh', '-c', `${RUN}; exec cat`] },
};

const outputIn = (text: string) => /<out>(.*?)<\/out>/s.exec(text)?.[1].replaceAll('\r', '') ?? text;

export class Ways {
  private readonly machine = new Machine();

  constructor(private readonly server) {}

  /** In a new terminal of the first profile. */
  async sh(script: string): Promise<string> {
    const terminal = new V1Client(this.server, { cols: 200 });
    const said = await terminal.run(`echo ${Buffer.from(script).toString('base64')} | base64 -d | sh 2>&1`);
    await this.server.api(`DELETE /api/terminals/${await terminal.id()}`);
    return said;
  }

  /** What a script prints, for each of the named ways. */
  async all(script: string, names: string[]): Promise<Record<string, string>> {
    await this.sh(`cat >/workspace/script <<'END'\n${script}\nEND`);
    const said = await Promise.all(names.map((name) => this[name]()));
    return Object.fromEntries(names.map((name, index) => [name, outputIn(said[index])]));
  }

  terminal = () => this.typeInto(new V1Client(this.server));
  plain = () => this.typeInto(new PlainClient(this.server));
  program = () => this.read(new V1Client(this.server, { profile: 'program' }));
  plainProgram = () => this.read(new PlainClient(this.server, { profile: 'program' }));
  ssh = () => this.runSsh([RUN]);
  sshLogin = () => this.runSsh(['-tt'], `${RUN}; exit\n`);

  async chat() {
    const client = new ChatClient(this.server);
    const chatId = await client.create();
    const { requestId } = await client.prompt(chatId, `mock:bash ${RUN}`);
    await client.call('permission.respond', { requestId, allow: true });
    const { text } = await client.finished(chatId);
    await client.call('chat.delete', { chatId });
    client.close();
    // Claude Code puts a folder of its own first on the PATH.
    return text.replace(/\/home\/sandbox\/\.claude\/[^:|]*:/, '');
  }

  async sftp(command: string) {
    const { stdout } = await this.machine.run(sandterm('ssh-config', '--data-dir', this.server.dataDir));
    writeFileSync(join(this.machine.root, 'config'), stdout);
    return (await this.machine.run(['sftp', '-F', 'config', '-b', '-', 'sandterm'], { input: command })).stdout;
  }

  private async runSsh(args: string[], input = '') {
    const argv = sandterm('ssh', '--data-dir', this.server.dataDir, '--', '-F', '/dev/null', ...args);
    const { code, stdout, stderr } = await this.machine.run(argv, { input });
    expect(code, stderr).toBe(0);
    return stdout;
  }

  private typeInto(client) {
    client.type(`${RUN}\r`);
    return this.read(client);
  }

  private async read(client) {
    await client.sees(/<out>.*<\/out>/s);
    return client.text;
  }
}

export const TERMINALS = ['terminal', 'plain', 'program', 'plainProgram'];
export const EVERY_WAY = [...TERMINALS, 'chat', 'ssh', 'sshLogin'];
export const sameFor = (names: string[], value: string) => Object.fromEntries(names.map((name) => [name, value]));
