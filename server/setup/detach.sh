# shellcheck shell=sh
# Runs a command in a process session and a tree of its own, so that a service that it leaves running stays.
# Arguments: the tree's marker, and the command. The marker and the exit code follow the command's output.
# Once nobody reads, the second cat takes a service's output, which would otherwise end it with SIGPIPE.
# shellcheck disable=SC2016
job='{ "$@"; printf "[%s %s]" "$SANDTERM_TREE" "$?"; } 2>&1 | { cat; exec cat >/dev/null; }'
marker=$1
shift
set -- sh -c "$job" sh "$@"
if command -v setsid >/dev/null; then set -- setsid "$@"; fi
SANDTERM_TREE=$marker "$@" </dev/null 2>/dev/null
# Reached only if the job was killed before it could report. This also keeps setsid from leading a group, and forking.
exit 1
