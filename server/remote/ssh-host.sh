# shellcheck shell=sh disable=SC2034
# Finds sshd, and makes the sandbox's host key if it has none. It comes before ssh-describe.sh or ssh-serve.sh.
fail() { echo "$1" >&2; exit 1; }
# sshd insists on being started by its full path.
sshd=$(PATH="$PATH:/usr/sbin:/usr/local/sbin:/sbin" command -v sshd) ||
  fail "The sandbox's image has no sshd. Add the package openssh-server to it."
user=$(id -un 2>/dev/null) ||
  fail "sshd needs an entry for uid $(id -u) in /etc/passwd. Add that user to the sandbox's image."
host_key=$HOME/.sandterm/ssh_host_key
if [ ! -s "$host_key" ]; then
  mkdir -p "$HOME/.sandterm" && ssh-keygen -q -t ed25519 -N '' -C '' -f "$host_key.$$" </dev/null >&2 &&
    # Of two first connections, one wins.
    ln "$host_key.$$" "$host_key" 2>/dev/null
  rm -f "$host_key.$$" "$host_key.$$.pub"
  [ -s "$host_key" ] || fail "Cannot write the host key $host_key in the sandbox."
fi
# Kubernetes opens a volume's files to their group at each start, and sshd refuses such a key.
chmod 600 "$host_key"
