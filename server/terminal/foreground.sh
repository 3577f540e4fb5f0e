#!/bin/sh
# Arguments: pids. For each, prints three NUL-ended fields: the pid, then the name and the folder of the process that
# leads its terminal's foreground group. The name is empty if that is the terminal's own program.
for pid; do
  read -r stat <"/proc/$pid/stat" || continue
  # After the name: state, parent, group, session, terminal, foreground group.
  rest=${stat##*) }
  rest=${rest#* * * * * }
  leader=/proc/${rest%% *}
  read -r name <"$leader/comm" || continue
  [ "$leader" != "/proc/$pid" ] || name=
  printf '%s\0%s\0%s\0' "$pid" "$name" "$(readlink "$leader/cwd")"
done
