# shellcheck shell=sh disable=SC2086,SC2317
# Ends process trees where there is no supervisor. supervisor/trees.ts does the same, and says why.
# Arguments: process sessions, a marker to spare, and `-e MARKER` pairs.
# Signals need no fork: where sh gives up for want of pids, the trap still kills.
sessions=" $1 " spared=$2 told=' '
shift 2
session_of() { read -r stat <"$1" && set -- ${stat##*) } && [ "$1" != Z ] && [ "$4" -gt 1 ] && session=$4; }
add_marked() {
  files=$(grep -ls "$@" /proc/[0-9]*/environ)
  [ -z "$files" ] || files=$(grep -Ls -e "$spared" -e TMUX_PANE=% -e 'STY=[0-9]' $files)
  for file in $files; do
    session_of "${file%environ}stat" || continue
    case $stat in *'(tmux: server)'* | *'(screen)'*) ;; *) sessions="$sessions$session " ;; esac
  done
}
signal() {
  alive=
  for file in /proc/[0-9]*/stat; do
    session_of "$file" || continue
    case $sessions in *" $session "*) alive=1 pid=${stat%% *} ;; *) continue ;; esac
    case $1$told in HUP*" $pid "*) ;; *) kill -"$1" "$pid"; kill -CONT "$pid"; told="$told$pid " ;; esac
  done
}
exec 2>/dev/null
trap 'signal KILL' EXIT
signal HUP
for how in HUP HUP HUP HUP HUP HUP HUP HUP HUP HUP KILL KILL KILL KILL KILL; do
  add_marked "$@"
  signal $how
  [ "$alive" ] || { trap - EXIT; exit 0; }
  sleep 0.1 || sleep 1
done
exit 1
