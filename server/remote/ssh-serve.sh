# shellcheck shell=sh disable=SC2154
# Serves one ssh connection on standard input and output.
# Arguments: the one public key that may log in, a new folder, and the text of ssh-session.sh.
folder=$2
mkdir -m 700 "$folder" || exit
# The hang-up that ends this also reaches every process that it starts afterwards.
trap 'trap "" HUP; rm -rf "$folder"' EXIT
trap exit HUP TERM
echo "$1" >"$folder/key"
# sshd drops its environment. Values may be secrets, so they go in a file and not in its command line.
# The marker among them is how all that a session started is found when the connection ends.
# SetEnv cannot carry a line break, so such values are exported by a script that every session then goes through.
awk -v script="$folder/session" -v quote="'" 'BEGIN {
  printf "SetEnv"
  for (name in ENVIRON) {
    if (name !~ /^[A-Za-z_][A-Za-z0-9_]*$/ || name ~ /^(TERM|SSH_(AUTH_SOCK|CLIENT|CONNECTION|TTY)|(OLD)?PWD|SHLVL|_)$/) continue
    value = ENVIRON[name]
    if (value ~ /\n/) {
      gsub(quote, quote "\"" quote "\"" quote, value)
      print "export " name "=" quote value quote >script
      continue
    }
    gsub(/["\\]/, "\\\\&", value)
    printf " \"%s=%s\"", name, value
  }
  print ""
}' >"$folder/config" || exit
# A forced command cannot reach the sftp server that is built into sshd.
[ ! -e "$folder/session" ] || for sftp in /usr/lib/openssh /usr/lib/ssh /usr/libexec/openssh /usr/libexec; do
  [ -x "$sftp/sftp-server" ] || continue
  printf '%s\n' "$3" >>"$folder/session"
  echo "ForceCommand exec /bin/sh $folder/session $sftp/sftp-server" >>"$folder/config"
  break
done
"$sshd" -i -e -f "$folder/config" -h "$host_key" -o "AuthorizedKeysFile=\"$folder/key\"" \
  -o AuthenticationMethods=publickey -o StrictModes=no -o LogLevel=ERROR -o PrintMotd=no \
  -o 'AcceptEnv=COLORTERM GIT_PROTOCOL' -o 'Subsystem=sftp internal-sftp'
