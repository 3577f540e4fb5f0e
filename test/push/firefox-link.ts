// The half of a push service that Firefox connects to, in the protocol of Mozilla's autopush.
import { randomUUID } from 'node:crypto';
import { createServer } from 'node:http';
import { WebSocketServer } from 'ws';
import type { PushService } from './service.ts';

/** `prefs` lead Firefox here. `channels` has the endpoint of each subscription that it holds. */
export async function linkFirefox(service: PushService) {
  const [listener, channels, uaid] = [createServer(), new Map<string, string>(), randomUUID().replaceAll('-', '')];
  const sockets = new WebSocketServer({ server: listener });
  const link = { channels, pushCount: 0, prefs: {} };
  const tell = (frame) => {
    for (const socket of sockets.clients) socket.send(JSON.stringify(frame));
  };

  function register(channelID: string, key: string) {
    const pushEndpoint = service.open(key.replace(/=+$/, ''), ({ body }) => {
      if (!channels.has(channelID)) return 410;
      link.pushCount++;
      const [data, headers] = [body.toString('base64url'), { encoding: 'aes128gcm' }];
      tell({ messageType: 'notification', channelID, version: randomUUID(), data, headers });
    });
    channels.set(channelID, pushEndpoint);
    return pushEndpoint;
  }

  sockets.on('connection', (socket) =>
    socket.on('message', (data) => {
      const { messageType, channelID, key } = JSON.parse(`${data}`);
      const answer = { messageType, channelID, status: 200 };
      if (messageType === 'hello') tell({ ...answer, uaid, use_webpush: true, broadcasts: {} });
      if (messageType === 'register') tell({ ...answer, pushEndpoint: register(channelID, key) });
      if (messageType === 'unregister' && channels.delete(channelID)) tell(answer);
    }),
  );
  link.prefs = {
    'dom.push.serverURL': `ws://127.0.0.1:${await service.listen(listener)}/`,
    'dom.push.testing.allowInsecureServerURL': true,
    'dom.push.connection.enabled': true,
  };
  return link;
}
