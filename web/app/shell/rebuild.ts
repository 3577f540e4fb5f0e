// Rebuilding the sandbox, and what its user is told first.
import { confirm } from '../ui/confirm.tsx';
import { notifyError } from '../ui/notices.tsx';
import type { Workspace } from './workspace.ts';

export const whatIsKept = ({ me }: Workspace): string =>
  `Your home folder, ${me.sandbox?.workspace} and your chats are kept. Files anywhere else are lost, such as those in /tmp and packages installed with sudo.`;

export async function askToRebuild(workspace: Workspace): Promise<void> {
  const text = `It starts afresh from its image, which ends every terminal and running chat. ${whatIsKept(workspace)}`;
  if (await confirm({ title: 'Rebuild your sandbox?', text, action: 'Rebuild sandbox' })) {
    await workspace.askSandbox('rebuild').catch(notifyError);
  }
}
