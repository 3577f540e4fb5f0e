// OpenID Connect, by the code flow with PKCE.
import * as client from 'openid-client';
import type { OidcSettings } from '../config/auth.ts';
import { proxiedFetch } from '../config/proxy-dispatcher.ts';
import type { Environment } from '../config/schema.ts';
import { type Admission, admit, GOOGLE } from './admission.ts';

const TIMEOUT_SECONDS = 10;

/** What the browser holds between leaving for the provider and coming back. */
interface Attempt {
  state: string;
  nonce: string;
  verifier: string;
}

export class Oidc {
  private readonly fetch: client.CustomFetch;

  constructor(
    private readonly settings: OidcSettings,
    hostEnv: Environment,
  ) {
    this.fetch = proxiedFetch(hostEnv);
  }

  /** With `chooseAccount`, the provider asks who is signing in, though it has a session. */
  async begin(callbackUrl: string, chooseAccount: boolean): Promise<{ url: URL; attempt: Attempt }> {
    const [state, nonce, verifier] = [client.randomState(), client.randomNonce(), client.randomPKCECodeVerifier()];
    const url = client.buildAuthorizationUrl(await this.discover(), {
      redirect_uri: callbackUrl,
      scope: [...new Set(['openid', ...this.settings.scopes])].join(' '),
      code_challenge: await client.calculatePKCECodeChallenge(verifier),
      code_challenge_method: 'S256',
      state,
      nonce,
      // Many providers refuse select_account, and Google documents no login.
      ...(chooseAccount && { prompt: GOOGLE.test(this.settings.issuer) ? 'select_account' : 'login' }),
    });
    return { url, attempt: { state, nonce, verifier } };
  }

  async finish(arrivedAt: URL, { state, nonce, verifier }: Attempt): Promise<Admission> {
    const provider = await this.discover();
    const checks = { expectedState: state, expectedNonce: nonce, pkceCodeVerifier: verifier };
    const tokens = await client.authorizationCodeGrant(provider, arrivedAt, checks);
    const signed = tokens.claims() as client.IDToken;
    // In the code flow, a provider may keep the e-mail address and the groups out of the ID token.
    const { userinfo_endpoint } = provider.serverMetadata();
    const fetched = userinfo_endpoint ? await client.fetchUserInfo(provider, tokens.access_token, signed.sub) : {};
    return admit(this.settings, signed, fetched);
  }

  /** Asked at each sign-in, so a provider that is down or has moved an endpoint needs no restart here. */
  async discover(): Promise<client.Configuration> {
    const { issuer, clientId, clientSecret } = this.settings;
    const url = new URL(issuer);
    const authenticate: client.ClientAuth = (server, ...rest) => {
      // Basic is what the standard assumes where a provider lists no method.
      const takesPost = server.token_endpoint_auth_methods_supported?.includes('client_secret_post');
      const method = takesPost ? client.ClientSecretPost : client.ClientSecretBasic;
      return (clientSecret ? method(clientSecret) : client.None())(server, ...rest);
    };
    const execute = url.protocol === 'http:' ? [client.allowInsecureRequests] : [];
    const options = { execute, timeout: TIMEOUT_SECONDS, [client.customFetch]: this.fetch };
    return client.discovery(url, clientId, undefined, authenticate, options);
  }
}
