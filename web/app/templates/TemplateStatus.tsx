// The user's template in the status bar, and the news that they have lost one.
import { useEffect } from 'preact/hooks';
import type { Host } from '../host.ts';
import { notify } from '../ui/notices.tsx';

export function TemplateStatus({ host: { api, me }, onOpen }: { host: Host; onOpen(): void }) {
  const { current, offered = [], lost } = me.templates ?? {};
  useEffect(() => {
    if (lost === undefined) return;
    const text = `The template "${lost}" is no longer offered to you, so you are back on the default. Your files are kept.`;
    // If this fails, the news is shown again after a reload.
    const onDismiss = () => void api.request('DELETE', 'api/templates/lost').catch(() => {});
    return notify(text, undefined, { isKept: true, onDismiss });
  }, [lost]);
  if (offered.length < 2) return null;
  return (
    <button type="button" class="status-item template-status wide-only" title="Switch template" onClick={onOpen}>
      <span>Template: {current}</span>
    </button>
  );
}
