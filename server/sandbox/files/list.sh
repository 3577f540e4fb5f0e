# shellcheck shell=sh
# Prints every entry of a folder, and then each link again as its target: mode in hex, size, time and name.
# A slash ends a name: it is the one character that none holds.
folder=$1 max_bytes=$2
[ -e "$folder" ] || refuse missing
[ -d "$folder" ] || refuse notFolder
{ [ -r "$folder" ] && cd "$folder"; } || refuse unreadable
if has_gnu_stat; then set -- -c '%f %s %Y %n/'; else set -- -f '%Xp %z %m %N/'; fi
{
  find . ! -name . -prune -exec stat "$@" {} +
  find . ! -name . -prune -type l -exec stat -L "$@" {} +
} 2>/dev/null | head -c "$max_bytes"
