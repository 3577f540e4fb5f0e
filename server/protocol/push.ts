// The bodies of `/api/push`, and what a push holds. docs/notifications.md describes them.
import { z } from 'zod';

const MAX_ENDPOINT_CHARS = 2048;

const bytes = (count: number) =>
  z.string().regex(new RegExp(`^[\\w-]{${Math.ceil((count * 4) / 3)}}={0,2}$`), `must be ${count} bytes in base64url`);

export const PushKeySchema = z.object({ publicKey: z.string() });
export type PushKey = z.infer<typeof PushKeySchema>;

export const PushEndpointSchema = z.object({ endpoint: z.string().max(MAX_ENDPOINT_CHARS) });

/** A browser's `PushSubscription.toJSON()`, and whether the chat's title and words may be sent to it. */
export const PushSubscriptionSchema = PushEndpointSchema.extend({
  keys: z.object({ p256dh: bytes(65), auth: bytes(16) }),
  showsText: z.boolean().default(false),
});
export type PushSubscriptionBody = z.infer<typeof PushSubscriptionSchema>;

/** What the service worker gets, once the browser has decrypted it. */
export interface PushMessage {
  title: string;
  body?: string;
  chatId?: string;
}
