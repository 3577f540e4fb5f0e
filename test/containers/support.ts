// A Debian package to install, and images that differ from the default by an ENTRYPOINT.
import { docker, SANDBOX_IMAGE } from '../support/needs.ts';

/**
 * Prints a tar archive of an apt repository. Its package `tiny` does what real ones do: it adds a user and a group,
 * gives them a folder, and has a setgid program.
 */
export const MAKE_REPOSITORY = `cd $(mktemp -d); mkdir -p deb/DEBIAN deb/usr/bin
printf 'Package: tiny\\nVersion: 1\\nArchitecture: all\\nMaintainer: a\\nDescription: a\\n' >deb/DEBIAN/control
printf '#!/bin/sh\\necho tiny runs\\n' >deb/usr/bin/tiny
echo '#!/bin/sh -e
useradd --system tiny; mkdir /var/lib/tiny; chown tiny: /var/lib/tiny; chmod 750 /var/lib/tiny
touch /var/lib/tiny/state; chgrp tiny /usr/bin/tiny; chmod 2755 /usr/bin/tiny' >deb/DEBIAN/postinst
chmod 755 deb/DEBIAN/postinst deb/usr/bin/tiny; dpkg-deb --root-owner-group -b deb tiny.deb >&2
{ cat deb/DEBIAN/control; echo Filename: tiny.deb; echo Size: $(wc -c <tiny.deb); echo SHA256: $(sha256sum <tiny.deb | cut -c-64); } >Packages
tar c Packages tiny.deb`;

/** Leaves apt with that one source. */
export const useRepository = (url: string) =>
  `rm -f /etc/apt/sources.list.d/* /etc/apt/apt.conf.d/*prox*; echo "deb [trusted=yes] ${url} ./" >/etc/apt/sources.list`;

export function makeImage(name: string, script: string, base = SANDBOX_IMAGE): void {
  const container = docker('create', base, 'true');
  docker('commit', '--change', `ENTRYPOINT ${JSON.stringify(['sh', '-c', script, 'sh'])}`, container, name);
  docker('rm', container);
}
