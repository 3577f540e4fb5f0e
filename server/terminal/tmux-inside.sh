# shellcheck shell=sh
# Holds a program under tmux. Arguments: a marker of its own, so that it is not taken for an orphan, and the command.
marker=$1
shift
trap : INT QUIT TERM
(unset TMUX TMUX_PANE TERM_PROGRAM TERM_PROGRAM_VERSION; export SANDTERM_TREE="$marker"; exec "$@")
code=$?
exec 2>/dev/null
# tmux drops what it has not read when a pane's process ends. The answer to a last query shows that it has read all.
stty -icanon -echo -isig min 0 time 20 && while printf '\033[5n'; do dd count=1 | grep -q 0n && break; done
exec tmux rename-session "exited-$code" \; wait-for end
