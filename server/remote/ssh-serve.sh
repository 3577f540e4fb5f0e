# shellcheck shell=sh disable=SC2154
# Serves one ssh connection on standard input and output. Arguments: the one public key that may log in, and a new folder.
folder=$2
mkdir -m 700 "$folder" || exit
# The hang-up that ends this also reaches every process that it starts afterwards.
trap 'trap "" HUP; rm -rf "$folder"' EXIT
trap exit HUP TERM
echo "$1" >"$folder/key"
# sshd drops its environment. Values may be secrets, so they go in a file and not in its command line.
# The marker among them is how all that a session started is found when the connection ends.
awk 'BEGIN {
  printf "SetEnv"
  for (name in ENVIRON) {
    if (name !~ /^[A-Za-z_][A-Za-z0-9_]*$/ || name ~ /^(TERM|SSH_.*|(OLD)?PWD|SHLVL|_)$/ || ENVIRON[name] ~ /\n/) continue
    value = ENVIRON[name]
    gsub(/["\\]/, "\\\\&", value)
    printf " \"%s=%s\"", name, value
  }
  print ""
}' >"$folder/config" || exit
"$sshd" -i -e -f "$folder/config" -h "$host_key" -o "AuthorizedKeysFile=\"$folder/key\"" \
  -o AuthenticationMethods=publickey -o StrictModes=no -o LogLevel=ERROR -o PrintMotd=no \
  -o 'AcceptEnv=COLORTERM GIT_PROTOCOL' -o 'Subsystem=sftp internal-sftp'
