# shellcheck shell=sh
# With one argument, sends that signal to the supervisor. Otherwise joins this script's input and output to it.
# Arguments then: a folder for pipes, and the command that starts a supervisor. Exit code 3 means that none runs.
find_supervisors() {
  pids=
  for file in /proc/[0-9]*/comm; do
    { read -r name <"$file"; } 2>/dev/null || continue
    file=${file#/proc/}
    [ "$name" != sandterm-keeper ] || pids="$pids ${file%/comm}"
  done
}
signal() {
  for pid in $pids; do kill -"$1" "$pid" 2>/dev/null; done
}

find_supervisors
[ $# -gt 1 ] || { signal "$1"; exit 0; }
folder=$1
shift
if [ -z "$pids" ]; then
  # Its own environment is empty, so that NODE_OPTIONS and LD_PRELOAD never reach it. It reads its programs' instead.
  # shellcheck disable=SC2002
  said=$({ cat "/proc/$$/environ" | env -i "$@" & } 2>&1)
  find_supervisors
  [ "$pids" ] || { printf %s "$said" >&2; exit 3; }
fi

pipe=$folder/$$
[ -d "$folder" ] || mkdir -m 700 "$folder" || exit
rm -f "$pipe.in" "$pipe.out"
mkfifo -m 600 "$pipe.out" "$pipe.in" || exit
exec 3<&0 4<>"$pipe.in"
{ cat <&3 >&4; rm -f "$pipe.in" "$pipe.out"; kill $$; } >/dev/null 2>&1 &
exec 3<&- 4>&-
# An engine that cannot start this script says why on the same output, and must not be taken for the supervisor.
printf +
signal CONT
exec cat <"$pipe.out"
