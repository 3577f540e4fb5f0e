// A self-signed certificate for localhost.
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';

export function makeCertificate(folder: string, organisation = 'Test') {
  const [cert, key] = [join(folder, 'cert.pem'), join(folder, 'key.pem')];
  const request = 'req -x509 -nodes -days 1 -newkey ec -pkeyopt ec_paramgen_curve:P-256'.split(' ');
  const names = [
    '-subj',
    `/O=${organisation}/CN=localhost`,
    '-addext',
    'subjectAltName=DNS:localhost,DNS:*.preview.localhost,IP:127.0.0.1',
  ];
  execFileSync('openssl', [...request, ...names, '-out', cert, '-keyout', key], { stdio: 'pipe' });
  return { cert, key };
}
