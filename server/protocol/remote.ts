// Signing a command line in, and the sockets /tunnel and /ssh. docs/remote.md describes them.
import { z } from 'zod';
import { NameSchema } from './api.ts';

/** The text frame that says: no more bytes in this direction. */
export const END_FRAME = '{"type":"end"}';
/** The close code of a connection that could not be made, or was reset. The reason says which. */
export const CLOSE_RESET = 4002;

const error = 'must be a port from 1 to 65535';
export const PortSchema = z
  .string({ error })
  .regex(/^\d+$/, error)
  .transform(Number)
  .pipe(z.int({ error }).min(1, error).max(65_535, error));

export const TunnelQuerySchema = z.object({
  port: PortSchema,
  /** The client knows END_FRAME. Any other is told of the end of the port's output by a close. */
  halfClose: z.stringbool().default(false),
});

/** It goes into files of OpenSSH's, so nothing but the key may pass. */
const PublicKeySchema = z.string().regex(/^ssh-ed25519 [A-Za-z0-9+/]{68}$/, 'must be an ssh-ed25519 public key');
export const SshQuerySchema = z.object({ key: PublicKeySchema });
export const SshHostSchema = z.object({ user: z.string().regex(/^\w[\w.@-]{0,63}$/), hostKey: PublicKeySchema });
export type SshHost = z.infer<typeof SshHostSchema>;

export const NewLoginSchema = z.object({ label: NameSchema });
export const LoginSchema = z.object({
  /** What the user types into the page. */
  code: z.string(),
  /** What the command line collects its token with. */
  secret: z.string(),
});
export type Login = z.infer<typeof LoginSchema>;
/** Empty until the user has confirmed. */
export const LoginResultSchema = z.object({ token: z.string().optional() });
export type LoginResult = z.infer<typeof LoginResultSchema>;
