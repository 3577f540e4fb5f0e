// A push service on loopback, with devices that decrypt what it gets. It shares no code with the sender's library.
import { execFileSync } from 'node:child_process';
import { createDecipheriv, createECDH, createPublicKey, hkdfSync, randomBytes, randomUUID, verify } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { connect } from 'node:net';
import { join, resolve } from 'node:path';
import { buffer } from 'node:stream/consumers';

export const HOST = 'push.test';
/** Counts as public, and is nobody's: it is unallocated. The server only ever names it to the test's own proxy. */
export const PUBLIC_ADDRESS = '3000::1';

/** RFC 8291. */
function decrypt(body: Buffer, curve, auth: Buffer) {
  const [salt, theirKey, record] = [
    body.subarray(0, 16),
    body.subarray(21, 21 + body[20]),
    body.subarray(21 + body[20]),
  ];
  const derive = (key, salt, info, bytes) => Buffer.from(hkdfSync('sha256', key, salt, info, bytes));
  const info = Buffer.concat([Buffer.from('WebPush: info\0'), curve.getPublicKey(), theirKey]);
  const secret = derive(curve.computeSecret(theirKey), auth, info, 32);
  const key = derive(secret, salt, 'Content-Encoding: aes128gcm\0', 16);
  const decipher = createDecipheriv('aes-128-gcm', key, derive(secret, salt, 'Content-Encoding: nonce\0', 12));
  decipher.setAuthTag(record.subarray(-16));
  const padded = Buffer.concat([decipher.update(record.subarray(0, -16)), decipher.final()]);
  return JSON.parse(`${padded.subarray(0, padded.lastIndexOf(2))}`);
}

/** RFC 8292. Returns the token's claims if it was signed with the key that the device subscribed with. */
function claimsOf(authorization = '', publicKey: string) {
  const [, head, claims, signature, named] = /^vapid t=(\S+)\.(\S+)\.(\S+), k=(\S+)$/.exec(authorization) ?? [];
  if (named !== publicKey) return undefined;
  const point = Buffer.from(publicKey, 'base64url');
  const [x, y] = [point.subarray(1, 33), point.subarray(33)].map((half) => half.toString('base64url'));
  const key = createPublicKey({ format: 'jwk', key: { kty: 'EC', crv: 'P-256', x, y } });
  const signed = Buffer.from(`${head}.${claims}`);
  const isValid = verify('sha256', signed, { key, dsaEncoding: 'ieee-p1363' }, Buffer.from(signature, 'base64url'));
  return isValid ? JSON.parse(`${Buffer.from(claims, 'base64url')}`) : undefined;
}

export class PushService {
  /** The targets of the CONNECTs that the proxy has had. */
  askedOfProxy: string[] = [];
  /** What the proxy answers. */
  proxyStatus = 200;
  /** The path of every request. */
  paths: string[] = [];
  port = 0;
  private readonly channels = new Map();
  private readonly listeners = [];

  /** Points the server's HTTPS_PROXY at a proxy that leads only here, and its resolver at `names`. */
  async serve(server, names = {}) {
    const [cert, key, hosts] = ['push-cert.pem', 'push-key.pem', 'hosts'].map((name) => join(server.root, name));
    const request = `req -x509 -nodes -days 1 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=${HOST} -addext`;
    const args = [...request.split(' '), `subjectAltName=DNS:${HOST}`, '-out', cert, '-keyout', key];
    execFileSync('openssl', args, { stdio: 'pipe' });
    const tls = { cert: readFileSync(cert), key: readFileSync(key) };
    this.port = await this.listen(createTlsServer(tls, (asked, reply) => this.take(asked, reply)));
    const proxy = createServer().on('connect', (asked, client) => {
      this.askedOfProxy.push(asked.url);
      client.on('error', () => {}).write(`HTTP/1.1 ${this.proxyStatus} Answer\r\n\r\n`);
      if (this.proxyStatus !== 200) return void client.end();
      const service = connect(this.port, '127.0.0.1').on('error', () => client.destroy());
      client
        .on('close', () => service.destroy())
        .pipe(service)
        .pipe(client);
    });
    writeFileSync(hosts, JSON.stringify({ [HOST]: [PUBLIC_ADDRESS], ...names }));
    Object.assign(server.env, {
      NODE_OPTIONS: `--import ${resolve('test/egress/resolver.mjs')}`,
      NODE_EXTRA_CA_CERTS: cert,
      HOSTS_FILE: hosts,
      HTTPS_PROXY: `http://127.0.0.1:${await this.listen(proxy)}`,
      NO_PROXY: '127.0.0.1,direct.test',
    });
  }

  /** Returns the endpoint. `onPush` gets each push with a good signature, and may return the answer's status. */
  open(publicKey: string, onPush, origin = `https://${HOST}`): string {
    const path = `/send/${randomUUID()}`;
    this.channels.set(path, { publicKey, onPush });
    return origin + path;
  }

  /** `answers` are the statuses of its next pushes; 0 is none at all. */
  device(publicKey: string, origin?: string) {
    const [curve, auth] = [createECDH('prime256v1'), randomBytes(16)];
    const keys = { p256dh: curve.generateKeys('base64url'), auth: auth.toString('base64url') };
    const [pushes, answers] = [[], []];
    const onPush = (push) => {
      pushes.push({ ...push, message: decrypt(push.body, curve, auth) });
      return answers.shift();
    };
    const messages = () => pushes.map(({ message }) => message);
    const subscription = { endpoint: this.open(publicKey, onPush, origin), keys };
    return { subscription, pushes, answers, messages };
  }

  async listen(listener): Promise<number> {
    this.listeners.push(listener);
    await once(listener.listen(0, '127.0.0.1'), 'listening');
    return listener.address().port;
  }

  close() {
    for (const listener of this.listeners) listener.close().closeAllConnections?.();
  }

  private async take(asked, reply) {
    const { url, headers } = asked;
    this.paths.push(url);
    const [body, channel] = [await buffer(asked), this.channels.get(url)];
    if (!channel) return reply.writeHead(404).end();
    const claims = claimsOf(headers.authorization, channel.publicKey);
    if (claims?.aud !== `https://${HOST}` || !(claims.exp * 1000 > Date.now())) return reply.writeHead(403).end();
    if (body.length > 4096) return reply.writeHead(413).end();
    const status = channel.onPush({ headers, body, claims }) ?? 201;
    if (status) reply.writeHead(status, { location: `https://${HOST}/moved` }).end();
  }
}
