// Open this page by the link that `sandterm --dev` prints. docs/embedding.md has the steps.
import '@xterm/xterm/css/xterm.css';
import { Api, ChatClient, mountTerminal } from 'sandterm/client';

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

async function startChat() {
  const chat = await new ChatClient({ api }).create({ cwd: (await api.request('GET', 'api/me')).sandbox.workspace });
  chat.subscribe(({ messages, partialText, permissions: [request] }) => {
    const lines = messages.map(({ role, text }) => `${role}: ${text}`);
    document.querySelector('#chat').textContent = [...lines, partialText].join('\n');
    if (!request || request.isAnswered) return;
    chat.respond(request.requestId, { allow: confirm(`Allow ${request.toolName}? ${JSON.stringify(request.input)}`) });
  });
  return chat;
}

let chat;
document.querySelector('form').addEventListener('submit', async (event) => {
  event.preventDefault();
  const text = event.target.text.value;
  event.target.reset();
  chat ??= startChat();
  await (await chat).send(text);
});
