// Fetches a recording's file, to play it or to save it.
import type { Api } from '../../client/api.ts';
import type { Recording } from '../../client/protocol.ts';

const BLOB_LIFETIME_MS = 60_000;

export async function fetchCast(api: Api, { id }: Recording, signal?: AbortSignal): Promise<Blob> {
  const unreachable = () => Promise.reject(new Error('The server cannot be reached.'));
  const response = await fetch(api.url(`api/recordings/${id}`), { headers: api.headers(), signal }).catch(unreachable);
  if (response.ok) return response.blob().catch(unreachable);
  const refusal = await response.json().catch(unreachable);
  throw new Error(refusal.message);
}

export async function downloadCast(api: Api, recording: Recording): Promise<void> {
  const href = URL.createObjectURL(await fetchCast(api, recording));
  const download = `sandterm-${new Date(recording.startedAt).toISOString().replace(/:|\..*/g, '')}.cast`;
  Object.assign(document.createElement('a'), { href, download }).click();
  setTimeout(URL.revokeObjectURL, BLOB_LIFETIME_MS, href);
}
