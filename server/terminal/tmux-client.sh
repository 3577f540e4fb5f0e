# shellcheck shell=sh
# A tmux client that exits with the code of the session's program. Arguments: tmux's socket option, then its commands.
socket=$1
shift
t() { tmux -u -f /dev/null "$socket" "$@"; }
t "$@"
name=$(t display -p '#{session_name}' 2>/dev/null)
# tmux has said that it detached, which is no part of the program's output.
case $name in exited-*) printf '\033[A\033[2K' && exit "${name#exited-}" ;; *) exit 129 ;; esac
