# shellcheck shell=sh
# Exits with 0 if a tmux or screen server runs, and with 1 if none does.
for file in /proc/[0-9]*/comm; do
  { read -r name <"$file"; } 2>/dev/null || continue
  case $name in 'tmux: server' | screen) exit 0 ;; esac
done
exit 1
