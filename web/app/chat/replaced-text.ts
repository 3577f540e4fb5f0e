// What a file holds that the agent asks to write or edit, so that the request can be shown as a diff.
import { useEffect, useState } from 'preact/hooks';
import { EDIT_TOOL, type PermissionRequest, WRITE_TOOL } from '../../client/chat-protocol.ts';
import type { Host } from '../host.ts';

const MAX_COMPARED_BYTES = 1024 * 1024;

async function read({ api }: Host, path: string, signal: AbortSignal): Promise<string | undefined> {
  const response = await fetch(api.url('api/files/content', { path }), { headers: api.headers(), signal });
  if (response.status === 404) return '';
  const bytes = Number(response.headers.get('content-length') ?? Infinity);
  if (response.ok && bytes <= MAX_COMPARED_BYTES) return response.text();
  await response.body?.cancel();
  return undefined;
}

/** Empty for a new file. Undefined if it is too large or cannot be read, as when downloads are turned off. */
export function useReplacedText(host: Host, { toolName, input: { file_path } }: PermissionRequest): string | undefined {
  const [text, setText] = useState<string>();
  useEffect(() => {
    if (![WRITE_TOOL, EDIT_TOOL].includes(toolName) || typeof file_path !== 'string' || !host.me.files?.download)
      return;
    const lifetime = new AbortController();
    read(host, file_path, lifetime.signal).then(setText, () => {});
    return () => lifetime.abort();
  }, []);
  return text;
}
