// Open this page by the link that `sandterm --dev` prints. docs/embedding.md has the steps.
import '@xterm/xterm/css/xterm.css';
import { Api, mountTerminal } from 'sandterm/client';

const link = new URLSearchParams(location.hash.slice(1));
const api = new Api({ url: `http://127.0.0.1:${link.get('port')}`, token: link.get('key') });

const view = await mountTerminal(document.querySelector('#terminal'), {
  api,
  // With the id, a reload comes back to the same terminal.
  terminalId: sessionStorage.terminalId,
  onState(state) {
    if (state.name === 'connected') sessionStorage.terminalId = state.terminalId;
    if (state.name === 'exited' || state.name === 'failed') delete sessionStorage.terminalId;
    document.querySelector('#state').textContent = state.message ?? state.name;
  },
});
view.xterm.focus();
