// Checks that the identity provider is where the config says.
import { Oidc } from '../../auth/oidc.ts';
import type { DataFolder } from '../../data-folder.ts';
import type { Finding } from './finding.ts';

export async function* checkSignIn({ config }: DataFolder): AsyncGenerator<Finding> {
  const { oidc } = config.auth;
  if (!oidc) return;
  try {
    await new Oidc(oidc, config.hostEnv).discover();
    yield { topic: 'sign-in', said: `${oidc.issuer} answers. The client's id and secret were not tried.` };
  } catch (error) {
    const { message, cause } = error as Error;
    const said = `${oidc.issuer}: ${cause instanceof Error ? cause.message : message}.`;
    const fix = "Set auth.oidc.issuer to exactly the `issuer` in the provider's /.well-known/openid-configuration.";
    yield { topic: 'sign-in', said, fix };
  }
}
