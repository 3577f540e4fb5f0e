// Turning Web Push on and off for one browser. Its address is a secret, so it travels in bodies and is never logged.
import { SandtermError } from '../protocol/errors.ts';
import { PushEndpointSchema, PushKeySchema, PushSubscriptionSchema } from '../protocol/push.ts';
import { targetOf } from '../push/endpoint.ts';
import { vapidKeys } from '../push/vapid.ts';
import type { Services } from '../services.ts';
import { type App, allow } from './types.ts';

export function pushRoutes(app: App, { config, push: { subscriptions, sender }, audit }: Services): void {
  const access = { config: allow('user') };
  const checkEnabled = () => {
    if (!config.push.enabled) throw new SandtermError('FORBIDDEN', 'Web Push is turned off on this server.');
  };

  app.get(
    '/api/push',
    { ...access, schema: { summary: 'Get the key with which a browser subscribes', response: { 200: PushKeySchema } } },
    () => {
      checkEnabled();
      return { publicKey: vapidKeys(config.dataDir).publicKey };
    },
  );

  app.put(
    '/api/push/subscription',
    { ...access, schema: { summary: 'Be called on a device, while this sign-in lasts', body: PushSubscriptionSchema } },
    async ({ principal, body }, reply) => {
      checkEnabled();
      const detail = { service: targetOf(body.endpoint).host, showsText: body.showsText };
      if (await subscriptions.put(principal, body)) audit.record(principal, 'push.subscribe', detail);
      return reply.code(204).send();
    },
  );

  app.delete(
    '/api/push/subscription',
    { ...access, schema: { summary: 'Stop being called on a device', body: PushEndpointSchema } },
    async ({ principal, body: { endpoint } }, reply) => {
      if (await subscriptions.delete(principal.userId, endpoint)) {
        audit.record(principal, 'push.unsubscribe', { service: targetOf(endpoint).host });
      }
      return reply.code(204).send();
    },
  );

  app.post(
    '/api/push/test',
    { ...access, schema: { summary: 'Send a test to one of your devices', body: PushEndpointSchema } },
    async ({ principal, body }, reply) => {
      checkEnabled();
      const subscription = await subscriptions.find(principal.userId, body.endpoint);
      if (!subscription)
        throw new SandtermError('NOT_FOUND', 'This device has no subscription. Turn notifications on.');
      await sender.send(subscription, { title: 'Notifications work on this device' });
      return reply.code(204).send();
    },
  );
}
