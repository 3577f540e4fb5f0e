# shellcheck shell=sh
# Prints the path and the public half of the user's ssh key, if there is one. With the argument "make", makes one if not.
fail() { echo "$1" >&2; exit 1; }
exists() { [ -e "$1" ] || [ -L "$1" ]; }
for key in "$HOME/.ssh/id_ed25519" "$HOME/.ssh/id_ecdsa" "$HOME/.ssh/id_rsa"; do
  exists "$key" || exists "$key.pub" || continue
  echo "$key"
  cat "$key.pub" 2>/dev/null || ssh-keygen -y -P '' -f "$key" 2>/dev/null ||
    fail "$key exists and was left as it is, but its public half cannot be read. In a terminal, run: ssh-keygen -y -f $key"
  exit
done
[ "$1" = make ] || exit 0
command -v ssh-keygen >/dev/null ||
  fail "This sandbox has no ssh-keygen. Its image needs OpenSSH's client, such as the package openssh-client."
key=$HOME/.ssh/id_ed25519
umask 077
mkdir -p "$HOME/.ssh" && ssh-keygen -q -t ed25519 -N '' -C "$2" -f "$key" >&2 && echo "$key" && cat "$key.pub"
