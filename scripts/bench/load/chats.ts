// The rows in which one user's chats work the database hard.
import { ChatClient } from '../../../test/support/chat-client.ts';
import { format } from '../terminals/report.ts';
import { besideNeighbour } from './neighbours.ts';
import { counted, type Row, scaled } from './row.ts';
import { seedChats } from './seed-chats.ts';

export const purge: Row = async (server, scale) => {
  const account = await server.addAccount('heavy');
  const chats = scaled(1999, scale);
  await seedChats(server, account, { chats, runs: 10, charsPerMessage: 400 });
  const found = await besideNeighbour(server, async () => {
    await server.call(`POST /api/admin/users/${account.id}/purge`);
    return `Purging a user with ${counted(chats, 'chat')}`;
  });
  const client = new ChatClient(server, account);
  const left = (await client.call('chats.list')).chats.length;
  client.close();
  if (left > 0) throw new Error(`The purge left ${left} chats.`);
  return { findings: [found] };
};

export const history: Row = async (server, scale) => {
  const account = await server.addAccount('heavy');
  const [runs, charsPerMessage] = [scaled(4125, scale), 4000];
  const [chatId] = await seedChats(server, account, { chats: 1, runs, charsPerMessage });
  const chat = `a chat of ${format((2 * runs * charsPerMessage) / 1e6)} MB`;
  const client = new ChatClient(server, account);
  const opening = await besideNeighbour(server, async () => {
    let page = await client.call('chat.open', { chatId });
    let read = page.messages.length;
    while (page.hasMore) {
      page = await client.call('chat.history', { chatId, before: page.messages[0].id });
      read += page.messages.length;
    }
    if (read !== 2 * runs) throw new Error(`${read} of ${2 * runs} messages were read.`);
    return `Opening ${chat}, to its first message`;
  });
  const deleting = await besideNeighbour(server, async () => {
    await client.call('chat.delete', { chatId });
    return `Deleting ${chat}`;
  });
  client.close();
  return { findings: [opening, deleting] };
};
