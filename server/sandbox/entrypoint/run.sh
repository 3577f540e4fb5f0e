# shellcheck shell=sh
# A container's first process: runs an entrypoint beside itself, so that the container outlasts it.
# Arguments: a folder for notes, the entrypoint, and the command for that to run.
notes=$1
shift
mkdir -p "$notes"
exec 3<&0
# dd, unlike head, writes what it has read at once.
{ "$@" <&3 2>&1; echo $? >"$notes/code"; } | { dd bs=1 count=16384 of="$notes/output"; cat; } >/dev/null 2>&1 &
read -r _
