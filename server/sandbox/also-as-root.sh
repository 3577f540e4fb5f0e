# shellcheck shell=sh
# Runs a command, and where sudo is granted, first as root too: neither user can read the other's variables in /proc.
# Arguments: the file that grants sudo, and the command.
grant=$1
shift
[ ! -e "$grant" ] || sudo -n "$@"
exec "$@"
