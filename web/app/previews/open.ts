// Opening a port of the sandbox: in a new tab, beside the terminal, or by a link to localhost.
import { signal } from '@preact/signals';
import type { Api } from '../../client/api.ts';
import type { Host } from '../host.ts';
import { storageOf } from '../session/storage.ts';
import { notifyError } from '../ui/notices.tsx';

const LOOPBACK_NAME = /^(localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1?\])$/;

const BESIDE_KEY = 'preview';

/** The port that shows beside the terminal, or 0. */
export const besidePort = signal(0);
export const isListOpen = signal(false);
/** Whose sandbox `localhost` means. */
let current: Host | undefined;

const openTab = (url: string) => void window.open(url, '_blank', 'noopener,noreferrer');

export async function linkTo(api: Api, port: number, path?: string): Promise<string> {
  return (await api.request<{ url: string }>('POST', 'api/previews', { body: { port, path } })).url;
}

export function openInTab({ api }: Host, port: number, path?: string): void {
  linkTo(api, port, path).then(openTab, notifyError);
}

export function showList(): void {
  isListOpen.value = true;
}

/** 0 closes it. */
export function openBeside(port: number): void {
  besidePort.value = port;
  if (current) storageOf(current.me).set(BESIDE_KEY, port || undefined);
}

/** Returns whether the address was one of the sandbox's. */
function openIfInSandbox(address: string): boolean {
  const ports = current?.events.ports.peek();
  if (!current || !ports || !URL.canParse(address)) return false;
  const { origin, protocol, hostname, port: given, pathname, search, hash } = new URL(address);
  // This server may itself be on localhost, as in a chat's link to a file.
  if (origin === location.origin || protocol !== 'http:' || !LOOPBACK_NAME.test(hostname)) return false;
  const port = Number(given || 80);
  // With no isolation, localhost also has servers that were started elsewhere.
  if (!current.me.sandbox?.isolated && !ports.some((own) => own.port === port)) return false;
  openInTab(current, port, pathname + search + hash);
  return true;
}

export function openLink(address: string): void {
  if (!openIfInSandbox(address)) openTab(address);
}

/** Takes up a user's preview from before a reload, and their chats' links. Returns the way to stop. */
export function startPreviews(host: Host): () => void {
  const listening = new AbortController();
  const onClick = (event: MouseEvent) => {
    const link = (event.target as Element).closest?.<HTMLAnchorElement>('.chat-side a[target=_blank]');
    if (link && event.button < 2 && openIfInSandbox(link.href)) event.preventDefault();
  };
  current = host;
  besidePort.value = storageOf(host.me).get<number>(BESIDE_KEY) ?? 0;
  for (const type of ['click', 'auxclick'] as const) addEventListener(type, onClick, { signal: listening.signal });
  return () => {
    current = undefined;
    listening.abort();
  };
}
