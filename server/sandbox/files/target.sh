# shellcheck shell=sh
# Checks that a path is a file to read or write, and prints where its links lead.
path=$1 purpose=$2
[ ! -e "$path" ] || [ -f "$path" ] || refuse notText
if [ "$purpose" = read ]; then
  [ -e "$path" ] || refuse missing
  [ -r "$path" ] || refuse unreadable
else
  # A rename would get past the file's own mode.
  [ ! -e "$path" ] || [ -w "$path" ] || refuse readOnly
fi
if [ -L "$path" ]; then readlink -fn "$path" || refuse missing; else printf %s "$path"; fi
