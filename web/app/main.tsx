// Starts the page.
import './ui/theme.css';
import './ui/ui.css';
import { render } from 'preact';
import { Api } from '../client/api.ts';
import type { Me } from '../client/protocol.ts';

const token = new URLSearchParams(location.hash.slice(1)).get('key') ?? undefined;
history.replaceState(null, '', location.pathname);
const me = await new Api({ url: new URL('.', location.href).href, token }).request<Me>('POST', 'api/session');
render(<main>Signed in as {me.name}</main>, document.getElementById('app') as HTMLElement);
