# shellcheck shell=sh
# A tmux client that exits with the code of the session's program. Arguments: tmux's socket option, then its commands.
socket=$1
shift
t() { tmux -u -f /dev/null "$socket" "$@"; }
# It draws on its input, which is the terminal. Its output only says why it left.
t "$@" >/dev/null
ending=$(t display -p '#{history_size} #{session_name}' 2>/dev/null)
case $ending in *' exited-'*) ;; *) exit 129 ;; esac
# A client that leaves drops what tmux has not drawn yet, so all is printed once more.
[ "${ending%% *}" = 0 ] || printf '\033[3J'
printf '\033[m\033[H\033[J%s\033[m\n' "$(t capture-pane -epJ -S-)"
exit "${ending#* exited-}"
